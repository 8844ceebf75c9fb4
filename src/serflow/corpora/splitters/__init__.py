"""Split a corpus into folds. No protocol puts copies of one recording in two partitions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from serflow.config.corpus import SplitterConfig
from serflow.corpora.corpus import Corpus
from serflow.corpora.splitters.base import (
    EXCLUDED,
    PARTITION_NAMES,
    RESERVE,
    TRAIN,
    VALIDATION,
    hold_out_groups,
)
from serflow.errors import UserError, raise_if_problems
from serflow.registry import SPLITTERS
from serflow.storage.digests import compute_digest

RESERVE_FRACTION = 0.2


def split_corpus(
    corpus: Corpus, protocol_name: str, splitter_config: SplitterConfig, seed: int
) -> np.ndarray:
    """Return the partition of each clip in each fold.

    Parameters
    ----------
    corpus
        The clips to assign.
    protocol_name
        The protocol's key in the config, for error messages.
    splitter_config
        The protocol's entry in the config.
    seed
        Determines every random choice.

    Returns
    -------
    np.ndarray of dtype U10, shape (fold_count, clip_count)
        "train", "reserve", "validation", "test" or "excluded", in the order of `corpus.index`.

    Raises
    ------
    UserError
        If the protocol does not apply to the corpus, or a fold has no training clip of a class.
    """
    splitter, rng = SPLITTERS.create_component(splitter_config), np.random.default_rng(seed)
    try:
        folds = np.array(splitter.split(corpus, rng), np.int8)
        groupings = splitter.list_reserve_groupings(corpus)
    except UserError as error:
        raise UserError(f"{corpus.name} (protocol={protocol_name}): {error}") from error
    has_copies = corpus.copy_codes.max() + 1 < len(corpus.index)
    for partitions in folds:
        if has_copies:
            partitions[partitions < _find_highest_partitions(corpus, partitions)] = EXCLUDED
        if VALIDATION not in partitions:
            _draw_reserve(partitions, groupings, rng)
        if has_copies:
            is_reserved = _find_highest_partitions(corpus, partitions) == RESERVE
            partitions[is_reserved & (partitions == TRAIN)] = RESERVE
    raise_if_problems(corpus.name, [*_find_untrained_classes(corpus, folds, protocol_name, seed)])
    return PARTITION_NAMES.take(folds)


def compute_groups_digest(corpus: Corpus, splitter_config: SplitterConfig) -> str:
    """Return the digest of the folds' inputs besides id, audio, emotion, speaker and split.

    It is "" if there are none: no near copies, segments, group column or file of folds.
    """
    inputs: dict[str, Any] = {}
    if not np.array_equal(corpus.copy_codes, corpus.index.audio.factorize()[0]):
        inputs["copies"] = corpus.copy_codes.tolist()
    if corpus.file_codes.max() + 1 < len(corpus.index):
        inputs["files"] = corpus.file_codes.tolist()
    try:
        if dependencies := SPLITTERS.create_component(splitter_config).list_dependencies(corpus):
            inputs["splitter"] = dependencies
    except UserError as error:
        raise UserError(f"{corpus.name}: {error}") from error
    return compute_digest(inputs) if inputs else ""


def _find_highest_partitions(corpus: Corpus, partitions: np.ndarray) -> np.ndarray:
    """For each clip, the highest partition among its copies; `TEST` is the highest of all."""
    highest = np.zeros_like(partitions)
    np.maximum.at(highest, corpus.copy_codes, partitions)
    return highest[corpus.copy_codes]


def _draw_reserve(
    partitions: np.ndarray, groupings: list[np.ndarray], rng: np.random.Generator
) -> None:
    for groups in groupings:
        training_groups = groups[partitions == TRAIN]
        if len(training_groups) and training_groups.min() < training_groups.max():
            hold_out_groups(partitions, groups, RESERVE_FRACTION, RESERVE, rng)
            return


def _find_untrained_classes(
    corpus: Corpus, folds: np.ndarray, protocol_name: str, seed: int
) -> Iterator[str]:
    for fold, partitions in enumerate(folds):
        training_classes = corpus.class_codes[(partitions == TRAIN) | (partitions == RESERVE)]
        clip_counts = np.bincount(training_classes, minlength=len(corpus.classes))
        for code in np.flatnonzero(clip_counts == 0):
            yield (
                f"class {corpus.classes[code]!r} has no training clips in fold {fold} "
                f"(protocol={protocol_name}, seed={seed})"
            )
