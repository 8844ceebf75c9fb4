import io

import numpy as np
import pytest


class Pipe(io.RawIOBase):
    """A stream that is not seekable and returns at most 1001 bytes per read."""

    def __init__(self, content):
        self.content = io.BytesIO(content)

    def read(self, size=-1):
        return self.content.read(min(size, 1001))


@pytest.fixture
def make_pipe():
    return Pipe


@pytest.fixture(scope="session")
def make_signal():
    def synthesize_signal(seconds=2.0, sample_rate=16_000, seed=0):
        """Return modulated harmonics in faint noise, which 16-bit formats store exactly."""
        generator = np.random.default_rng(seed)
        time = np.arange(round(seconds * sample_rate)) / sample_rate
        phase = 2 * np.pi * (generator.uniform(130, 200) * time + 9 * np.sin(2.3 * time))
        harmonics = sum(np.sin(order * phase) / order for order in range(1, 9))
        samples = 0.2 * harmonics * np.sin(5 * time) ** 2 + generator.normal(0, 0.002, len(time))
        return (np.round(samples * 2**15) / 2**15).astype(np.float32)

    return synthesize_signal
