"""A corpus whose labels are in its paths."""

import re
import unicodedata
from pathlib import Path

from serflow.corpora.reader import (
    Clip,
    CorpusReader,
    Listing,
    find_split_name,
    list_audio_files,
    name_metadata_columns,
)
from serflow.errors import UserError, format_truncated_list

_TOKEN = re.compile(r"\{([^\W\d]\w*)(?::(\d{1,3}))?\}|\*\*/|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}


class PatternReader(CorpusReader):
    """Matches `config.pattern` against the end of each path. A clip's id is its relative path."""

    def list_clips(self, source: Path) -> Listing:
        expression = _compile_pattern(self.config.pattern or "")
        others = [n for n in expression.groupindex if n not in ("emotion", "speaker", "split")]
        metadata_names = dict(zip(others, name_metadata_columns(others), strict=True))
        listing = Listing()
        for path in list_audio_files(source):
            clip_id = path.relative_to(source).as_posix()
            if not (match := expression.fullmatch(unicodedata.normalize("NFC", clip_id))):
                listing.excluded[clip_id] = "does not match the pattern"
                continue
            fields = match.groupdict()
            split = find_split_name(fields["split"]) if "split" in fields else ""
            if split is None:
                expected = "expected the split train, validation or test"
                listing.problems.append(f"{clip_id}: {expected}, found {fields['split']!r}")
                continue
            metadata = {column: fields[name] for name, column in metadata_names.items()}
            labels = fields["emotion"], fields.get("speaker", ""), split
            listing.clips.append(Clip(clip_id, path, *labels, metadata=metadata))
        if not listing.clips and not listing.problems:
            raise UserError(
                f"{source}: expected files that match the pattern {self.config.pattern!r}, found "
                f"{format_truncated_list([*listing.excluded], 3)}"
            )
        return listing


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    parts, names = [_WILDCARDS["**/"]], set()
    for token in _TOKEN.finditer(unicodedata.normalize("NFC", pattern).removeprefix("./")):
        name, length = token.groups()
        if name in names:
            parts.append(f"(?P={name})")
        elif name:
            names.add(name)
            parts.append(f"(?P<{name}>[^/]{f'{{{length}}}' if length else '+?'})")
        else:
            parts.append(_WILDCARDS.get(token[0]) or re.escape(token[0]))
    if "emotion" not in names:
        raise UserError(f"expected a pattern with {{emotion}}, found {pattern!r}")
    return re.compile("".join(parts), re.IGNORECASE)
