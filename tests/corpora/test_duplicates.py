import io
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from serflow.audio import read_audio, resample_audio
from serflow.audio.encoding import encode_audio
from serflow.corpora.duplicates import compute_fingerprint, find_duplicate_groups

SAMPLE_RATE = 16_000
EMODB_DIRECTORY = Path(__file__).parents[3] / "shared/corpora/emodb"


def synthesize_take(seed):
    """Return one take of a fixed sentence of four vowels, with small changes in pitch and tempo."""
    generator = np.random.default_rng(seed)
    vowels = []
    for pitch, formant in [(150, 700), (170, 400), (140, 550), (120, 300)]:
        position = np.linspace(0, 1, round(5000 * generator.normal(1, 0.05)))
        intonation = 1.1 - generator.normal(0.2, 0.02) * position
        frequency = pitch * generator.normal(1, 0.02) * intonation
        orders = np.arange(1, 16)
        gains = 0.02 + 0.1 / (1 + ((orders * pitch - formant) / 120) ** 2)
        harmonics = np.sin(2 * np.pi * np.outer(orders, np.cumsum(frequency)) / SAMPLE_RATE)
        vowels.append(gains @ harmonics * np.sin(np.pi * position) ** 2)
    samples = np.concatenate(vowels)
    return (samples + generator.normal(0, 0.002, len(samples))).astype(np.float32)


def reencode_clip(samples, container, codec, bit_rate):
    return read_audio(io.BytesIO(encode_audio(samples, SAMPLE_RATE, container, codec, bit_rate)))


def add_noise(samples, snr_db):
    noise = np.random.default_rng(len(samples)).normal(0, samples.std(), len(samples))
    return samples + noise * 10 ** (-snr_db / 20), SAMPLE_RATE


TRANSFORMS = {
    "gain": lambda samples: (-0.05 * samples, SAMPLE_RATE),
    "offset": lambda samples: (samples + 0.01, SAMPLE_RATE),
    "8000_hz": lambda samples: (resample_audio(samples, SAMPLE_RATE, 8000), 8000),
    "44100_hz": lambda samples: (resample_audio(samples, SAMPLE_RATE, 44_100), 44_100),
    "prime_rate": lambda samples: (resample_audio(samples, SAMPLE_RATE, 10_007), 10_007),
    "padding": lambda samples: (np.pad(samples, (23_456, 789)), SAMPLE_RATE),
    "noise": lambda samples: add_noise(samples, 30),
    "mp3": lambda samples: reencode_clip(samples, "mp3", "libmp3lame", 32_000),
    "aac": lambda samples: reencode_clip(samples, "adts", "aac", 32_000),
    "opus": lambda samples: reencode_clip(samples, "ogg", "libopus", 32_000),
}


def group_clips(clips):
    return find_duplicate_groups([compute_fingerprint(*clip) for clip in clips]).tolist()


def build_fingerprints(bits, max_distance_percent=30):
    packed = np.packbits(bits, axis=1)
    return list(np.pad(packed, [(0, 0), (0, 1)], constant_values=max_distance_percent))


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_copy_joins_the_group_of_its_original(transform):
    takes = [synthesize_take(seed) for seed in range(6)]
    clips = [(take, SAMPLE_RATE) for take in takes] + [transform(take) for take in takes]
    assert group_clips(clips) == [*range(6), *range(6)]


def test_takes_of_one_sentence_are_not_copies():
    assert group_clips((synthesize_take(seed), SAMPLE_RATE) for seed in range(100)) == [*range(100)]


@pytest.mark.skipif(not EMODB_DIRECTORY.is_dir(), reason="requires shared/corpora/emodb")
def test_emodb_has_no_copies_and_its_reencoded_clips_are_found():
    clips = [read_audio(path) for path in sorted(EMODB_DIRECTORY.glob("*.wav"))]
    indices = range(0, 535, 23)
    copies = [reencode_clip(clips[index][0], "mp4", "aac", 96_000) for index in indices]
    assert group_clips(clips + copies) == [*range(535), *indices]


def test_bits_are_the_slopes_of_the_full_spectrum():
    samples = np.random.default_rng(0).normal(size=3 * 22_050).astype(np.float32)
    magnitudes = np.abs(np.fft.rfft(samples.astype(float)))[::3]  # at multiples of 1 Hz
    fingerprint = compute_fingerprint(samples, 22_050)
    assert (fingerprint.dtype, fingerprint.shape) == (np.uint8, (129,))
    np.testing.assert_array_equal(
        np.unpackbits(fingerprint[:-1]), np.diff(magnitudes[150:1175]) > 0
    )


@pytest.mark.parametrize(
    "clip",
    [
        (np.zeros(32_000), SAMPLE_RATE),
        (np.full(20_000, 0.1), SAMPLE_RATE),
        (synthesize_take(0)[:3000], SAMPLE_RATE),
        (synthesize_take(0), 1000),
        (np.zeros(0), SAMPLE_RATE),
    ],
    ids=["silent", "constant", "short", "low_sample_rate", "empty"],
)
def test_unidentifiable_clip_is_a_copy_of_nothing(clip):
    take = (synthesize_take(1), SAMPLE_RATE)
    assert group_clips([clip, take, clip, take]) == [0, 1, 2, 1]
    assert group_clips([clip, clip]) == [0, 1]


def test_tones_of_equal_duration_are_not_copies():
    time = np.arange(8000) / SAMPLE_RATE
    tones = [np.sin(2 * np.pi * frequency * time) for frequency in range(200, 1000, 20)]
    assert group_clips((tone, SAMPLE_RATE) for tone in tones) == [*range(40)]


def test_no_fingerprints_give_no_groups():
    assert group_clips([]) == []


@pytest.mark.parametrize("seed", range(3))
def test_groups_equal_the_components_of_an_exhaustive_search(seed):
    generator = np.random.default_rng(seed)
    # Chains of copies of copies, whose ends are too distant to match each other directly.
    flips = generator.random((30, 12, 1024)) < 0.1
    flips[:, 0] = generator.random((30, 1024)) < 0.5
    bits = generator.permutation(np.logical_xor.accumulate(flips, axis=1).reshape(-1, 1024))[:330]
    signs = 2.0 * bits - 1
    _, labels = connected_components((1 - signs @ signs.T / 1024) / 2 <= 0.15)
    expected = [labels.tolist().index(label) for label in labels]
    assert find_duplicate_groups(build_fingerprints(bits, 15)).tolist() == expected


def test_thousands_of_copies_form_one_group():
    generator = np.random.default_rng(0)
    bits = (generator.random(1024) < 0.5) ^ (generator.random((5000, 1024)) < 0.05)
    assert not find_duplicate_groups(build_fingerprints(bits)).any()
