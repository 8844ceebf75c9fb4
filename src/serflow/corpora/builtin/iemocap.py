"""IEMOCAP: five sessions of two actors each, with one label file per dialog."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from serflow.corpora.reader import Clip, CorpusReader, Listing
from serflow.errors import UserError

CITATION = r"""@article{busso2008iemocap,
  author = {Busso, Carlos and Bulut, Murtaza and Lee, Chi-Chun and Kazemzadeh, Abe and Mower,
    Emily and Kim, Samuel and Chang, Jeannette N. and Lee, Sungbok and Narayanan, Shrikanth S.},
  title = {{IEMOCAP}: Interactive Emotional Dyadic Motion Capture Database},
  journal = {Language Resources and Evaluation},
  volume = {42},
  number = {4},
  pages = {335--359},
  year = {2008}
}"""
_UTTERANCE_COUNT = 10_039
_LABEL_FILES = "Session[1-5]/dialog/EmoEvaluation/Ses*.txt"
_LABEL_ROW = re.compile(
    r"\[[^]]*\]\s+(?P<id>(?P<dialog>Ses0(?P<session>\d)[FM]_(?P<style>[a-z]+)\w+)_(?P<gender>[FM])\w+)"
    r"\s+(?P<code>\w+)\s+\[(?P<valence>[\d.]+), *(?P<arousal>[\d.]+), *(?P<dominance>[\d.]+)\]"
)
_EMOTION_CODES = {
    "ang": "angry",
    "dis": "disgust",
    "exc": "excited",
    "fea": "fear",
    "fru": "frustrated",
    "hap": "happy",
    "neu": "neutral",
    "oth": "other",
    "sad": "sad",
    "sur": "surprise",
}
_NO_AGREEMENT = "xxx"


class IemocapReader(CorpusReader):
    display_name = "IEMOCAP"
    speech = "scripted and improvised English dialogs of ten actors"
    terms = "It is by Busso and others (2008). Sign the agreement at https://sail.usc.edu/iemocap/."
    citation = CITATION
    label_map: ClassVar[Mapping[str, str | None]] = {
        "excited": "happy",
        **dict.fromkeys(["disgust", "fear", "frustrated", "other", "surprise"]),
    }
    excludes_conflicts = True

    def list_clips(self, source: Path) -> Listing:
        if not (label_paths := _find_label_files(source)):
            raise UserError(f"{source}: expected a directory with {_LABEL_FILES}, found none")
        listing = Listing()
        for label_path in label_paths:
            lines = label_path.read_text(encoding="latin-1").splitlines()
            for number, line in enumerate(lines, start=1):
                if not line.startswith("["):
                    continue
                match = _LABEL_ROW.match(line)
                if not match or match["code"] not in (*_EMOTION_CODES, _NO_AGREEMENT):
                    expected = "[start - end], an utterance, an emotion code and [V, A, D]"
                    listing.problems.append(
                        f"{label_path}: line {number}: expected {expected}, found {line[:80]!r}"
                    )
                elif match["code"] == _NO_AGREEMENT:
                    listing.excluded[match["id"]] = "no agreement between the annotators"
                else:
                    listing.clips.append(_build_clip(match.groupdict(), label_path.parents[2]))
        if (count := len(listing.clips) + len(listing.excluded)) != _UTTERANCE_COUNT:
            listing.notes.append(f"This copy has {count:,} of {_UTTERANCE_COUNT:,} utterances.")
        return listing

    def count_recognized_files(self, source: Path, paths: list[Path]) -> int:
        return len(paths) if _find_label_files(source) else 0


def _find_label_files(source: Path) -> list[Path]:
    return sorted(source.glob(_LABEL_FILES)) or sorted(source.glob(f"*/{_LABEL_FILES}"))


def _build_clip(fields: dict[str, str], session_directory: Path) -> Clip:
    clip_id, emotion = fields.pop("id"), _EMOTION_CODES[fields.pop("code")]
    path = session_directory / "sentences/wav" / fields["dialog"] / f"{clip_id}.wav"
    # The letter in the dialog's name is who wore the motion markers, and not who speaks.
    speaker = f"Ses0{fields['session']}{fields['gender']}"
    return Clip(clip_id, path, emotion, speaker, metadata=fields)
