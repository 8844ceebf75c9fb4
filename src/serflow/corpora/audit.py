"""Measure what the training and test partitions share."""

import numpy as np

from serflow.corpora.corpus import Corpus
from serflow.corpora.index import COPY_GROUP
from serflow.corpora.transfer import find_shared_copies, match_classes


def audit_folds(corpus: Corpus, folds: np.ndarray) -> dict[str, int]:
    """Count what any fold shares between its test partition and its other partitions.

    Parameters
    ----------
    corpus
        The clips.
    folds : np.ndarray of str, shape (fold_count, clip_count)
        The result of `split_corpus`.

    Returns
    -------
    dict
        test_clips
            Clips that a fold tests.
        shared_speakers, test_clips_with_shared_speaker
            Speakers in both partitions of a fold, and their test clips in that fold.
        shared_copies
            Test clips with an exact or near copy in training.
        shared_recordings
            Files with segments in both partitions of a fold.
        excluded_clips
            Clips that the protocol leaves out of at least one fold.
        clips_without_speaker, copies
            Clips of the corpus whose speaker is missing, and that are a copy of an earlier clip.
    """
    is_test, is_excluded = folds == "test", folds == "excluded"
    is_training = ~is_test & ~is_excluded

    def find_shared_clips(codes: np.ndarray) -> np.ndarray:
        is_shared = [np.isin(codes, codes[is_selected]) for is_selected in is_training]
        return (is_test & is_shared).any(axis=0) & (codes >= 0)

    has_shared_speaker = find_shared_clips(corpus.speaker_codes)
    return {
        "test_clips": int(is_test.any(axis=0).sum()),
        "shared_speakers": len(np.unique(corpus.speaker_codes[has_shared_speaker])),
        "test_clips_with_shared_speaker": int(has_shared_speaker.sum()),
        "shared_copies": int(find_shared_clips(corpus.index[COPY_GROUP].factorize()[0]).sum()),
        "shared_recordings": len(
            np.unique(corpus.file_codes[find_shared_clips(corpus.file_codes)])
        ),
        "excluded_clips": int(is_excluded.any(axis=0).sum()),
        **_count_clip_properties(corpus),
    }


def audit_transfer(source: Corpus, target: Corpus) -> dict[str, int]:
    """Count what a model of `source` shares with its test clips in `target`.

    The keys are those of `audit_folds`. `excluded_clips` are the clips of unmatched classes.
    Speaker names of different corpora cannot be compared, so the speaker counts are 0 unless
    both corpora come from one manifest, directory or pool member, as under two filters.
    """
    is_test = target.index.emotion.isin(match_classes(source.classes, target.classes)).to_numpy()
    tested = target.index[is_test]
    source_speakers = {*_identify_speakers(source)} - {None}
    speakers = [s for s, kept in zip(_identify_speakers(target), is_test, strict=True) if kept]
    shared_speakers = [speaker for speaker in speakers if speaker in source_speakers]
    return {
        "test_clips": len(tested),
        "shared_speakers": len({*shared_speakers}),
        "test_clips_with_shared_speaker": len(shared_speakers),
        "shared_copies": int(find_shared_copies(source, target)[is_test].sum()),
        "shared_recordings": len({*tested.path} & {*source.index.path} - {""}),
        "excluded_clips": int((~is_test).sum()),
        **_count_clip_properties(target),
    }


def _identify_speakers(corpus: Corpus) -> list[tuple[str, str] | None]:
    return [corpus.speaker_origins.get(speaker) for speaker in corpus.index.speaker.tolist()]


def _count_clip_properties(corpus: Corpus) -> dict[str, int]:
    return {
        "clips_without_speaker": int((corpus.speaker_codes < 0).sum()),
        "copies": int(corpus.index[COPY_GROUP].duplicated().sum()),
    }
