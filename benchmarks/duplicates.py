"""Measure the duplicate search: recall of generated copies, pairs in a corpus, and CPU time.

Usage: python benchmarks/duplicates.py {recall,pairs,speed} CORPUS_DIRECTORY
"""

import argparse
import hashlib
import io
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import correlate

from serflow.audio import find_audio_files, load_audio, read_audio, resample_audio
from serflow.audio.encoding import encode_audio
from serflow.corpora.duplicates import compute_fingerprint, find_duplicate_groups

SEED = 1
MAX_ORIGINAL_COUNT = 535
SEARCH_CLIP_COUNT = 50_000
Clip = tuple[np.ndarray, int]


def reencode_clip(
    container: str, codec: str, bit_rate: int | None, samples: np.ndarray, sample_rate: int
) -> Clip:
    return read_audio(io.BytesIO(encode_audio(samples, sample_rate, container, codec, bit_rate)))


def change_gain(samples: np.ndarray, sample_rate: int) -> Clip:
    return reencode_clip("wav", "pcm_s16le", None, samples / 4, sample_rate)


def change_sample_rate(target_rate: int, samples: np.ndarray, sample_rate: int) -> Clip:
    return resample_audio(samples, sample_rate, target_rate), target_rate


def add_noise(
    generator: np.random.Generator, snr_db: float, samples: np.ndarray, sample_rate: int
) -> Clip:
    noise = generator.normal(0, samples.std() * 10 ** (-snr_db / 20), len(samples))
    return (samples + noise).astype(np.float32), sample_rate


def measure_recall(paths: list[Path]) -> None:
    """Add copies of a sample of the clips to the whole corpus, one kind of copy at a time."""
    generator = np.random.default_rng(SEED)
    transforms: dict[str, Callable[[np.ndarray, int], Clip]] = {
        "gain of -12 dB, 16 bits": change_gain,
        "resampled to 8 kHz": partial(change_sample_rate, 8000),
        "resampled to 44.1 kHz": partial(change_sample_rate, 44_100),
        "white noise at 30 dB SNR": partial(add_noise, generator, 30),
        "white noise at 20 dB SNR": partial(add_noise, generator, 20),
        "MP3 at 32 kbit/s": partial(reencode_clip, "mp3", "libmp3lame", 32_000),
        "AAC at 32 kbit/s, with priming": partial(reencode_clip, "adts", "aac", 32_000),
        "Opus at 24 kbit/s": partial(reencode_clip, "ogg", "libopus", 24_000),
        "Opus at 12 kbit/s": partial(reencode_clip, "ogg", "libopus", 12_000),
    }
    fingerprints = [compute_fingerprint(*read_audio(path)) for path in paths]
    indices = generator.permutation(len(paths))[:MAX_ORIGINAL_COUNT]
    originals = [read_audio(paths[index]) for index in indices]
    for name, transform in transforms.items():
        copies = [compute_fingerprint(*transform(*clip)) for clip in originals]
        groups = find_duplicate_groups(fingerprints + copies)
        found_count = (groups[len(paths) :] == groups[indices]).sum()
        print(f"{name}: {found_count} of {len(indices)} ({found_count / len(indices):.1%})")


def list_pairs(paths: list[Path]) -> None:
    """Print each copy with its peak waveform correlation to the first clip of its group."""
    fingerprints = [compute_fingerprint(*read_audio(path)) for path in paths]
    groups = find_duplicate_groups(fingerprints)
    copy_indices = np.flatnonzero(groups != np.arange(len(paths)))
    for index in copy_indices:
        pair = paths[groups[index]], paths[index]
        first, copy = (load_audio(path, 16_000) for path in pair)
        peak = np.abs(correlate(first, copy)).max() / np.linalg.norm(first) / np.linalg.norm(copy)
        print(f"{peak:.3f} {pair[0].name} {pair[1].name}")
    empty_count = sum(not len(fingerprint) for fingerprint in fingerprints)
    print(f"{len(paths)} clips, {len(copy_indices)} copies, {empty_count} without a fingerprint")


def measure_speed(paths: list[Path]) -> None:
    """Time the steps per clip, and the search on fingerprints of noise and of equal clips."""
    decode_seconds = fingerprint_seconds = 0.0
    for path in paths:
        start = time.process_time()
        samples, sample_rate = read_audio(path)
        hashlib.sha256(samples.tobytes())
        middle = time.process_time()
        compute_fingerprint(samples, sample_rate)
        decode_seconds += middle - start
        fingerprint_seconds += time.process_time() - middle
    print(f"decoding and SHA-256: {1000 * decode_seconds / len(paths):.2f} ms per clip")
    print(f"fingerprint: {1000 * fingerprint_seconds / len(paths):.2f} ms per clip")
    generator = np.random.default_rng(SEED)
    noise = [
        compute_fingerprint(generator.standard_normal(4000, np.float32), 4000)
        for _ in range(SEARCH_CLIP_COUNT)
    ]
    for name, fingerprints in {"noise": noise, "equal": noise[:1] * SEARCH_CLIP_COUNT}.items():
        start = time.process_time()
        group_count = len(set(find_duplicate_groups(fingerprints)))
        seconds = time.process_time() - start
        print(f"search, {SEARCH_CLIP_COUNT} {name} clips: {seconds:.1f} s, {group_count} groups")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")


def main() -> None:
    commands = {"recall": measure_recall, "pairs": list_pairs, "speed": measure_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("corpus_directory", type=Path)
    arguments = parser.parse_args()
    commands[arguments.command](find_audio_files(arguments.corpus_directory))


if __name__ == "__main__":
    main()
