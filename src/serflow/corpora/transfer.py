"""Relate two corpora for cross-corpus evaluation."""

from collections.abc import Iterable

import numpy as np

from serflow.corpora.corpus import Corpus
from serflow.corpora.duplicates import find_duplicate_groups
from serflow.corpora.labels import find_canonical_emotion
from serflow.corpora.measuring import decode_fingerprints
from serflow.errors import UserError, format_truncated_list


def match_classes(source_classes: Iterable[str], target_classes: Iterable[str]) -> dict[str, str]:
    """Map each target class to the source class with its name, or else with a synonym of it.

    For example, "happiness" matches "happy". A class without a match is left out.
    """
    sources = sorted(source_classes)
    synonyms = {find_canonical_emotion(name) or name: name for name in reversed(sources)}
    matches = {
        name: name if name in sources else synonyms.get(find_canonical_emotion(name) or name)
        for name in target_classes
    }
    return {name: match for name, match in matches.items() if match is not None}


def find_unmatched_classes(
    source_classes: Iterable[str], target_classes: Iterable[str]
) -> tuple[list[str], list[str]]:
    """Return the source classes and the target classes that `match_classes` leaves out."""
    sources, targets = {*source_classes}, {*target_classes}
    matches = match_classes(sources, targets)
    return sorted(sources - {*matches.values()}), sorted(targets - {*matches})


def find_shared_copies(source: Corpus, target: Corpus) -> np.ndarray:
    """Return for each clip of `target` whether `source` has an exact or near copy of it."""
    digests = [*source.index.audio.tolist(), *target.index.audio.tolist()]
    fingerprints = decode_fingerprints(digests, source.fingerprints | target.fingerprints)
    source_groups, target_groups = np.split(
        find_duplicate_groups(fingerprints), [len(source.index)]
    )
    is_exact_copy = target.index.audio.isin(source.index.audio).to_numpy()
    return is_exact_copy | np.isin(target_groups, source_groups)


def check_transfer(source: Corpus, target: Corpus) -> None:
    """Check that a model of `source` can be scored on `target`.

    Raises
    ------
    UserError
        If they share fewer than two classes, or share a recording.
    """
    subject = f"{source.name} to {target.name}"
    if (count := len({*match_classes(source.classes, target.classes).values()})) < 2:
        classes = " and ".join(format_truncated_list(c.classes, 10) for c in (source, target))
        raise UserError(
            f"{subject}: expected two shared emotions, found {count} in {classes}. "
            "Rename classes with label_map."
        )
    if ids := [*target.index.id[find_shared_copies(source, target)]]:
        raise UserError(
            f"{subject}: both corpora contain the same recordings: {format_truncated_list(ids)}"
        )
