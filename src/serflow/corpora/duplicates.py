"""Find the clips that are copies of one recording, after a change of gain, sample rate or codec.

The magnitude spectrum of a whole clip does not change with a delay or with silent padding, and
its fine structure, at 1 Hz resolution, depends on the exact waveform. A fingerprint stores
whether the magnitude rises or falls at each step of 1 Hz. Copies agree in most bits; any other
two clips, including two takes of one sentence, agree in about half. The distance between two
fingerprints is the fraction of their bits that differ.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

FINGERPRINT_VERSION = 1
_BIT_COUNT = 1024
_MIN_FREQUENCY = 150  # Hz. Speech is strongest in this band, and codecs preserve its waveform.
_MAX_FREQUENCY = _MIN_FREQUENCY + _BIT_COUNT
_MIN_CLIP_SECONDS = 0.2
_MIN_SELF_DISTANCE = 0.1
_MAX_DISTANCE_RATIO = 0.7  # of the distance between two clips to the self-distance of either


def compute_fingerprint(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Compute the fingerprint that `find_duplicate_groups` compares.

    Parameters
    ----------
    samples : np.ndarray, shape (sample_count,)
    sample_rate : int
        In Hz.

    Returns
    -------
    np.ndarray of uint8, shape (129,) or (0,)
        1024 packed bits, then the maximum distance to a copy in percent. Empty if the clip
        cannot be identified: it is shorter than 0.2 s, constant or a pure tone.
    """
    empty = np.empty(0, np.uint8)
    if len(samples) / sample_rate < _MIN_CLIP_SECONDS or sample_rate < 2 * _MAX_FREQUENCY:
        return empty
    if samples.min() == samples.max():
        return empty
    bits = np.diff(_compute_magnitudes(samples, sample_rate)) > 0
    self_distance = _compute_self_distance(bits)
    if self_distance < _MIN_SELF_DISTANCE:
        return empty
    return np.append(np.packbits(bits), np.uint8(100 * _MAX_DISTANCE_RATIO * self_distance))


def find_duplicate_groups(fingerprints: Sequence[np.ndarray]) -> np.ndarray:
    """Group the clips whose fingerprints match, transitively, in O(n log n) time.

    Parameters
    ----------
    fingerprints : sequence of np.ndarray
        One result of `compute_fingerprint` per clip. An empty one matches nothing.

    Returns
    -------
    np.ndarray of int, shape (clip_count,)
        For each clip, the index of the first clip of its group.
    """
    groups = np.arange(len(fingerprints))
    clip_indices = np.flatnonzero([len(fingerprint) for fingerprint in fingerprints])
    if len(clip_indices):
        matrix = np.stack([fingerprints[index] for index in clip_indices.tolist()])
        groups[clip_indices] = clip_indices[_group_rows(matrix)]
    return groups


def _compute_magnitudes(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    # The DFT of the sum of a clip's seconds is the clip's spectrum at the multiples of 1 Hz.
    folded = np.zeros(sample_rate, np.float32)
    for start in range(0, len(samples), sample_rate):
        second = samples[start : start + sample_rate]
        folded[: len(second)] += second
    # One decimation-in-time step computes the band alone, several times faster than a full FFT.
    twiddle_factors = _build_twiddle_factors(sample_rate)
    polyphase = folded.reshape(-1, twiddle_factors.shape[1])
    spectra = np.fft.rfft(polyphase, axis=0, norm="forward")[_MIN_FREQUENCY : _MAX_FREQUENCY + 1]
    return np.abs(np.einsum("fp,fp->f", spectra, twiddle_factors))


@lru_cache(maxsize=16)
def _build_twiddle_factors(sample_rate: int) -> np.ndarray:
    candidates = range(1, sample_rate // (2 * _MAX_FREQUENCY) + 1)
    phase_count = max(count for count in candidates if sample_rate % count == 0)
    exponents = np.outer(np.arange(_MIN_FREQUENCY, _MAX_FREQUENCY + 1), np.arange(phase_count))
    return np.exp(-2j * np.pi * exponents / sample_rate).astype(np.complex64)


def _compute_self_distance(bits: np.ndarray) -> float:
    """Return the least distance of the bits to a shifted copy: an estimate of a chance match.

    It is about 0.43 for a sentence. It is lower for a single vowel or a tone, whose bits are
    periodic and so resemble those of unrelated clips with the same pitch or duration.
    """
    shifts = np.arange(1, _BIT_COUNT // 2)
    spectrum = np.fft.rfft(2.0 * bits - 1, 3 * _BIT_COUNT // 2)
    correlations = np.fft.irfft(np.abs(spectrum) ** 2)[shifts] / (_BIT_COUNT - shifts)
    return float(1 - correlations.max()) / 2


def _group_rows(matrix: np.ndarray) -> np.ndarray:
    """Sort the rows by the 64 bits at each byte offset, and compare the adjacent rows.

    Two matching rows are almost surely adjacent in one of these orders (Charikar, 2002).
    """
    roots = np.arange(len(matrix))
    packed_bits, max_distances = matrix[:, :-1].copy(), matrix[:, -1] / 100
    for offset in range(packed_bits.shape[1] - 7):
        keys = packed_bits[:, offset : offset + 8].copy().view(">u8")[:, 0]
        order = np.argsort(keys, kind="stable")
        left, right = order[:-1], order[1:]
        words = packed_bits.view(np.uint64)[order]
        distances = np.bitwise_count(words[:-1] ^ words[1:]).sum(axis=1) / _BIT_COUNT
        is_match = distances <= np.minimum(max_distances[left], max_distances[right])
        roots = _merge_groups(roots, left[is_match], right[is_match])
    return roots


def _merge_groups(roots: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Vectorized union-find, in which the root of a group is its lowest index."""
    while not np.array_equal(left := roots[left], right := roots[right]):
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(roots, roots[roots]):
            roots = roots[roots]
    return roots
