"""Combine corpora into one."""

import math
from dataclasses import replace
from pathlib import Path

import pandas as pd

from serflow.config.corpus import CorpusConfig
from serflow.corpora.assembly import assemble_corpus, mark_copies, select_clips
from serflow.corpora.cache import CacheFile
from serflow.corpora.corpus import Corpus
from serflow.corpora.grouping import merge_groupings
from serflow.corpora.index import COPY_GROUP, SOURCE_CORPUS
from serflow.corpora.measuring import search_copies
from serflow.corpora.transfer import match_classes
from serflow.errors import UserError


def pool_corpora(
    name: str, config: CorpusConfig, members: list[Corpus], cache_directory: Path | None
) -> Corpus:
    """Combine `members`, each with its own filter and label map, and then apply those of `config`.

    Ids and speakers get the prefix `<member>/`. Synonyms get the first member's class name, and a
    speaker of one source that two members select from gets the first member's prefix.
    """
    classes: list[str] = []
    speakers_by_origin: dict[tuple[str, str], str] = {}
    parts, excluded = [], dict[str, str]()
    for member in members:
        class_names = {c: c for c in member.classes} | match_classes(classes, member.classes)
        classes = [*dict.fromkeys([*classes, *class_names.values()])]
        speaker_names = {
            speaker: speakers_by_origin.setdefault(origin, f"{member.name}/{speaker}")
            for speaker, origin in member.speaker_origins.items()
        }
        parts.append(_rename_clips(member, class_names, speaker_names))
        excluded |= {f"{member.name}/{i}": reason for i, reason in member.excluded.to_numpy()}
    clips = pd.concat(parts, ignore_index=True).fillna({"start": 0.0, "end": math.inf})
    clips = clips.fillna({column: "" for column in clips if clips[column].hasnans})
    try:
        clips, label_map = select_clips(clips.sort_values("id"), config, {}, excluded, {})
    except UserError as error:
        raise UserError(f"{name}: {error}") from error
    fingerprints = {key: value for m in members for key, value in m.fingerprints.items()}
    cache = CacheFile(cache_directory, ["copies", name])
    groups = search_copies(clips.audio.tolist(), fingerprints, cache)
    groups = merge_groupings(groups, clips[COPY_GROUP].to_numpy())
    corpus = assemble_corpus(name, config, mark_copies(clips, groups), label_map, excluded)
    alteration = " ".join(member.alteration for member in members if member.alteration)
    descriptions = [f"It includes {m.display_name}. {m.description}".strip() for m in members]
    return replace(
        corpus,
        alteration=alteration,
        notes=[*filter(None, [alteration]), *corpus.notes],
        citation="\n\n".join(dict.fromkeys(m.citation for m in members if m.citation)),
        description=" ".join(descriptions),
        speaker_origins={speaker: origin for origin, speaker in speakers_by_origin.items()},
        fingerprints=fingerprints,
    )


def _rename_clips(
    member: Corpus, class_names: dict[str, str], speaker_names: dict[str, str]
) -> pd.DataFrame:
    """Keep the clips that the member's label map drops, so that features do not depend on it."""
    clips, prefix = member.source_index, f"{member.name}/"
    emotions = clips.id.map(member.index.set_index("id").emotion.map(class_names))
    return clips.assign(
        id=prefix + clips.id,
        emotion=emotions.fillna(clips.emotion),
        speaker=clips.speaker.map(speaker_names | {"": ""}),
        **{COPY_GROUP: prefix + clips[COPY_GROUP]},
        **{SOURCE_CORPUS: clips.get(SOURCE_CORPUS, member.name)},
    )
