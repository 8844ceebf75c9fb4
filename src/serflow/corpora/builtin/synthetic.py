"""A generated corpus for the demo and tests: glottal pulses filtered by vowel formants."""

import itertools
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from serflow.corpora.builtin.base import TableReader
from serflow.storage.digests import compute_digest
from serflow.storage.tables import write_csv

SYNTHETIC = "synthetic"
MANIFEST_NAME = "clips.csv"
VERSION = 1
SEED = 0
SAMPLE_RATE = 16_000
TYPICAL_SECONDS = 1.2


class Prosody(NamedTuple):
    """Multipliers of a speaker's pitch, speaking rate, energy and high harmonics."""

    pitch: float
    speaking_rate: float
    energy: float
    brightness: float


EMOTIONS = {
    "angry": Prosody(1.35, 1.20, 2.2, 1.45),
    "fear": Prosody(1.50, 1.35, 0.9, 1.05),
    "happy": Prosody(1.40, 1.05, 1.7, 1.25),
    "neutral": Prosody(1.00, 1.00, 1.0, 1.00),
    "sad": Prosody(0.88, 0.75, 0.6, 0.80),
}
# The fundamental frequency in Hz, and a multiplier of the formant frequencies.
SPEAKERS = {"bass": (105, 0.92), "tenor": (135, 1.0), "alto": (175, 1.08), "soprano": (210, 1.16)}
FORMANTS = np.array([[730, 1090, 2440], [530, 1840, 2480], [300, 2250, 3000], [450, 850, 2400]])
_PROSODY_SIGMAS = np.array([0.07, 0.08, 0.25, 0.08])  # log-normal, so that the classes overlap


class SyntheticReader(TableReader):
    """Its `audio` digests are nominal: they are of the seed, and not of the samples."""

    name = display_name = SYNTHETIC
    id_pattern = r"(?P<speaker>[a-z]+)_(?P<emotion>[a-z]+)_\d\d\.wav"

    def identify_file(self, path: PurePath) -> str:
        return path.name

    def count_recognized_files(self, source: Path, paths: list[Path]) -> int:
        return 0  # files with these names at a user's path may have other samples

    def is_generated(self, directory: Path) -> bool:
        """Return whether `directory` has every clip, and the manifest, which is written last."""
        names = {path.name for path in directory.glob("*")}
        return {MANIFEST_NAME, *self.load_table().id.tolist()} <= names


def compute_nominal_digest(clip_id: str) -> str:
    """Return a clip's `audio` digest, which is also the seed of its samples."""
    return compute_digest([VERSION, SEED, clip_id])


def generate_corpus(manifest_path: Path, take_count: int = 12) -> None:
    """Write `take_count` clips per speaker and emotion, and then their manifest beside them."""
    import soundfile

    rows = sorted(
        (f"{speaker}_{emotion}_{take:02}.wav", emotion, speaker)
        for speaker, emotion, take in itertools.product(SPEAKERS, EMOTIONS, range(take_count))
    )
    manifest_path.parent.mkdir(parents=True, exist_ok=True)
    manifest_path.unlink(missing_ok=True)
    for clip_id, emotion, speaker in rows:
        rng = np.random.default_rng(int(compute_nominal_digest(clip_id), 16))
        samples = _synthesize_clip(*SPEAKERS[speaker], EMOTIONS[emotion], rng)
        soundfile.write(manifest_path.parent / clip_id, samples, SAMPLE_RATE)
    write_csv(manifest_path, pd.DataFrame(rows, columns=["path", "emotion", "speaker"]))


def _synthesize_clip(
    base_frequency: float, formant_scale: float, prosody: Prosody, rng: np.random.Generator
) -> np.ndarray:
    pitch, speaking_rate, energy, brightness = np.array(prosody) * rng.lognormal(0, _PROSODY_SIGMAS)
    syllables = []
    for position in range(5):
        length = int(SAMPLE_RATE * TYPICAL_SECONDS / 5 / speaking_rate * rng.uniform(0.8, 1.2))
        time = np.linspace(0, 1, length)
        f0 = base_frequency * pitch * (1.08 - 0.04 * position) * rng.lognormal(0, 0.04)
        phase = 2 * np.pi * np.cumsum(f0 * (1 + rng.normal(0, 0.06) * (time - 0.5))) / SAMPLE_RATE
        harmonics = np.arange(1, int(5000 / f0))
        distance = harmonics[:, None] * f0 - formant_scale * rng.choice(FORMANTS)
        gains = (0.1 + (1 / (1 + (distance / 110) ** 2)).sum(1)) * harmonics ** (-1.3 / brightness)
        voiced = gains @ np.sin(harmonics[:, None] * phase) / np.linalg.norm(gains)
        consonant = rng.normal(0, 0.15, len(time)) * (time < 0.12)
        syllables.append(voiced * np.sin(np.pi * time) ** 2 + consonant)
    speech = 0.06 * energy * np.concatenate(syllables)
    return np.clip(speech + rng.normal(0, 0.002, len(speech)), -1, 1)
