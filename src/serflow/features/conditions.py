"""Degrade test clips: reverberation, noise, telephone coding and lossy compression."""

import io
import zlib
from functools import lru_cache

import numpy as np
import soundfile

from serflow import audio
from serflow.audio.encoding import encode_audio
from serflow.config.condition import ConditionConfig
from serflow.errors import UserError
from serflow.storage.digests import compute_digest

_TELEPHONE_SAMPLE_RATE, _TELEPHONE_BAND = 8000, (300, 3400)  # Hz
_ENCODERS = {"mp3": ("mp3", "libmp3lame"), "aac": ("mp4", "aac"), "opus": ("ogg", "libopus")}
_MAX_NOISE_SECONDS = 60  # of each recording


class Degradation:
    """A condition as a function of a clip. Its random numbers depend on the samples alone."""

    def __init__(self, config: ConditionConfig) -> None:
        self._config, directory = config, config.noise_directory
        if directory and not directory.exists():
            raise UserError(f"noise_directory={directory} does not exist")
        self._noise_paths = audio.find_audio_files(directory) if directory else []
        if directory and not self._noise_paths:
            raise UserError(f"noise_directory={directory} has no audio files")
        self._read_noise = lru_cache(maxsize=32)(self._read_noise)  # type: ignore[method-assign]

    def compute_noise_digest(self) -> str:
        """Return the digest of the noise recordings, or "" if the noise is generated."""
        recordings = (self._read_noise(index)[0] for index in range(len(self._noise_paths)))
        digests = [compute_digest(samples.tobytes()) for samples in recordings]
        return compute_digest(digests) if digests else ""

    def __call__(self, samples: np.ndarray, sample_rate: int) -> tuple[np.ndarray, int]:
        """Return the degraded mono float32 samples and their sample rate in Hz."""
        config, rng = self._config, np.random.default_rng(zlib.crc32(samples.tobytes()))
        if config.reverberation_seconds:
            samples = add_reverberation(samples, sample_rate, config.reverberation_seconds, rng)
        if config.snr is not None:
            noise = self._draw_noise(len(samples), sample_rate, rng)
            samples = samples + _match_power(noise, samples) * 10 ** (-config.snr / 20)
        if config.telephone:
            samples, sample_rate = apply_telephone_coding(samples, sample_rate)
        if config.codec:
            bit_rate = 1000 * config.kilobits
            content = encode_audio(samples, sample_rate, *_ENCODERS[config.codec], bit_rate)
            samples, sample_rate = audio.read_audio(io.BytesIO(content))
        return samples.astype(np.float32), sample_rate

    def _draw_noise(self, length: int, sample_rate: int, rng: np.random.Generator) -> np.ndarray:
        if not self._noise_paths:
            return rng.standard_normal(length, np.float32)
        noise, noise_rate = self._read_noise(int(rng.integers(len(self._noise_paths))))
        positions = rng.integers(len(noise)) + np.arange(length * noise_rate // sample_rate + 2)
        return audio.resample_audio(noise[positions % len(noise)], noise_rate, sample_rate)[:length]

    def _read_noise(self, index: int) -> tuple[np.ndarray, int]:
        samples, sample_rate = next(
            audio.read_windows(self._noise_paths[index], _MAX_NOISE_SECONDS)
        )
        if not samples.any():
            raise UserError(f"{self._noise_paths[index]}: expected noise, found only zeros")
        return samples, sample_rate


def add_reverberation(
    samples: np.ndarray, sample_rate: int, decay_seconds: float, rng: np.random.Generator
) -> np.ndarray:
    """Convolve with a direct impulse and an exponentially decaying noise tail of equal energy."""
    from scipy.signal import fftconvolve

    length = max(2, round(decay_seconds * sample_rate))
    response = rng.standard_normal(length) * np.logspace(0, -3, length)
    response[0] = np.linalg.norm(response[1:])
    return _match_power(fftconvolve(samples, response)[: len(samples)], samples)


def apply_telephone_coding(samples: np.ndarray, sample_rate: int) -> tuple[np.ndarray, int]:
    from scipy.signal import butter, sosfilt

    narrow = audio.resample_audio(samples.astype(np.float32), sample_rate, _TELEPHONE_SAMPLE_RATE)
    sections = butter(4, _TELEPHONE_BAND, "bandpass", fs=_TELEPHONE_SAMPLE_RATE, output="sos")
    filtered = sosfilt(sections, narrow).clip(-1, 1)
    soundfile.write(content := io.BytesIO(), filtered, _TELEPHONE_SAMPLE_RATE, "ULAW", format="WAV")
    return audio.read_audio(io.BytesIO(content.getvalue()))


def _match_power(samples: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return samples * (np.linalg.norm(reference) / max(float(np.linalg.norm(samples)), 1e-20))
