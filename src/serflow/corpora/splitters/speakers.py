"""The default protocol: no speaker is in both the training and the test partition."""

import numpy as np

from serflow.config.corpus import SplitterConfig
from serflow.corpora.corpus import Corpus
from serflow.corpora.splitters.base import EXCLUDED, Splitter, assign_group_folds, build_folds
from serflow.errors import UserError

MAX_FOLD_COUNT = 10


class SpeakerSplitter(Splitter[SplitterConfig]):
    """A corpus's published folds, else one speaker per fold, else ten folds of speakers."""

    def split(self, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
        speaker_count, is_known = len(corpus.speakers), corpus.speaker_codes >= 0
        if speaker_count < 2:
            raise UserError(
                f"expected two speakers or more, found {speaker_count}. Give a manifest with a "
                "speaker column, or choose protocols: [random5] or [holdout]."
            )
        test_folds = corpus.speaker_codes.copy()
        if published_folds := _find_published_folds(corpus):
            test_folds[is_known] = np.take(published_folds, test_folds[is_known])
        elif speaker_count > MAX_FOLD_COUNT:
            test_folds[is_known] = assign_group_folds(test_folds[is_known], MAX_FOLD_COUNT, rng)
        return np.where(is_known, build_folds(test_folds, test_folds.max() + 1), EXCLUDED)

    def format_description(self) -> str:
        return "cross-validation in which no speaker is in both the training and the test partition"

    @property
    def resampling_column(self) -> str:
        return "speaker"

    def list_reserve_groupings(self, corpus: Corpus) -> list[np.ndarray]:
        return [corpus.speaker_codes, *super().list_reserve_groupings(corpus)]


def _find_published_folds(corpus: Corpus) -> list[int]:
    """Return the fold of each speaker, or [] if a filter has left a published fold empty."""
    folds = {name: fold for fold, names in enumerate(corpus.speaker_folds) for name in names}
    speaker_folds = [folds.get(speaker, -1) for speaker in corpus.speakers]
    return speaker_folds if {*speaker_folds} == {*folds.values()} else []
