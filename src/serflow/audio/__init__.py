"""Audio input: decoding, resampling, and the listing of directories and zip archives."""

from serflow.audio.archives import find_archive
from serflow.audio.files import find_audio_files, get_file_signature, resolve_path
from serflow.audio.reading import (
    MAX_CLIP_SECONDS,
    load_audio,
    read_audio,
    read_segments,
    read_windows,
    stream_audio,
)
from serflow.audio.resampling import resample_audio
from serflow.audio.sources import AudioSource

__all__ = [
    "MAX_CLIP_SECONDS",
    "AudioSource",
    "find_archive",
    "find_audio_files",
    "get_file_signature",
    "load_audio",
    "read_audio",
    "read_segments",
    "read_windows",
    "resample_audio",
    "resolve_path",
    "stream_audio",
]
