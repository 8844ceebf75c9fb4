"""The inputs of prediction: files, directories, zips, pipes, file objects and arrays."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from serflow import audio
from serflow.audio.sources import has_random_access
from serflow.errors import UserError

Source = Path | str | IO[bytes] | np.ndarray
_MAX_CHANNEL_COUNT = 64
_MIN_SAMPLE_RATE, _MAX_SAMPLE_RATE = 1000, 768_000


class Recording(NamedTuple):
    name: str
    """For the column `path`."""
    source: audio.AudioSource

    @property
    def is_stream(self) -> bool:
        """Whether its audio may still be arriving."""
        if isinstance(self.source, Path):
            return self.source.is_fifo()
        return not has_random_access(self.source)


def build_recording(source: Source, sample_rate: int | None) -> Recording:
    """`sample_rate` is in Hz. An array requires it, and any other source has its own."""
    if not (isinstance(source, str | Path) or hasattr(source, "read")):
        return Recording("<array>", _encode_array(np.asarray(source), sample_rate))
    if sample_rate is not None:
        raise UserError(f"sample_rate={sample_rate} applies only to an array; a file has its own")
    if isinstance(source, str | Path):
        return Recording(str(source), Path(source))
    if isinstance(source, io.TextIOBase):
        raise UserError("expected a binary file object, found a text file; open it with 'rb'")
    name = getattr(source, "name", None)
    return Recording(name if isinstance(name, str) else "<stream>", source)  # type: ignore[arg-type]


def list_recordings(path: Path) -> Iterator[Recording]:
    """Yield a file, or the audio files of a directory or zip."""
    is_collection = path.is_dir() or (path.suffix.lower() == ".zip" and path.exists())
    if not (paths := audio.find_audio_files(path) if is_collection else [path]):
        raise UserError(f"{path}: expected audio files, found none")
    return (Recording(str(item), item) for item in paths)


def _encode_array(samples: np.ndarray, sample_rate: int | None) -> IO[bytes]:
    """As a file, an array gets the same validation and channel mixing as any other source."""
    import soundfile

    if sample_rate is None or not _MIN_SAMPLE_RATE <= sample_rate <= _MAX_SAMPLE_RATE:
        expected = f"sample_rate from {_MIN_SAMPLE_RATE} to {_MAX_SAMPLE_RATE} Hz"
        raise UserError(f"an array requires a {expected}, found {sample_rate}")
    if samples.dtype.kind != "f" and samples.dtype not in (np.int16, np.int32):
        raise UserError(f"expected samples of a float type, int16 or int32, found {samples.dtype}")
    if samples.ndim == 2 and len(samples) < samples.shape[1]:
        samples = samples.T
    channel_count = samples.shape[1] if samples.ndim == 2 else 1
    if samples.ndim not in (1, 2) or not samples.size or channel_count > _MAX_CHANNEL_COUNT:
        raise UserError(
            f"expected the shape (samples,) or (samples, channels), found {samples.shape}"
        )
    if samples.dtype.kind == "i":
        samples = samples / -np.float32(np.iinfo(samples.dtype).min)
    file = io.BytesIO()
    soundfile.write(file, samples.astype(np.float32), round(sample_rate), "FLOAT", format="RF64")
    file.name = "<array>"
    file.seek(0)
    return file
