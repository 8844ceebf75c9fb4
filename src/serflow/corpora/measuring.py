"""Decode the clips that are not in the cache, and find the copies among all clips."""

import base64
import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from serflow.audio import get_file_signature
from serflow.corpora.cache import CacheFile
from serflow.corpora.clips import Span, list_spans, read_spans
from serflow.corpora.duplicates import compute_fingerprint, find_duplicate_groups
from serflow.errors import UserError
from serflow.parallel import map_in_threads
from serflow.storage.digests import compute_digest

SILENT = ""  # in place of the digest of a clip whose samples are all equal


class Measurement(NamedTuple):
    duration: float
    rate: int
    audio: str
    fingerprint: str  # in Base64


def measure_clips(
    clips: pd.DataFrame, cache: CacheFile, thread_count: int
) -> tuple[list[Measurement | None], list[str]]:
    """Measure each row of `clips`, which has `path`, and `start` and `end` for segments.

    Returns
    -------
    measurements : list
        One per row. None if its file cannot be decoded.
    problems : list of str
        One message per file that cannot be decoded.
    """
    spans, paths = list_spans(clips), clips.path.tolist()
    spans_by_path: dict[str, dict[Span, None]] = defaultdict(dict)
    for path, span in zip(paths, spans, strict=True):
        spans_by_path[path][span] = None
    stored, entries, tasks = cache.read_values(), {}, []
    for path, file_spans in spans_by_path.items():
        key, signature = os.path.abspath(path), get_file_signature(Path(path))  # noqa: PTH100
        if not signature or key not in stored or stored[key][0] != signature:
            stored[key] = [signature, {}]
        entries[path] = stored[key][1]
        if missing_spans := [span for span in file_spans if str(span) not in entries[path]]:
            tasks.append((path, missing_spans))
    problems = []
    for (path, _), result in zip(
        tasks, map_in_threads(_measure_file, tasks, thread_count), strict=True
    ):
        if isinstance(result, str):
            problems.append(result)
        else:
            entries[path] |= result
    if len(problems) < len(tasks):
        cache.write_values(stored)
    values = (entries[path].get(str(span)) for path, span in zip(paths, spans, strict=True))
    return [Measurement(*value) if value else None for value in values], problems


def search_copies(
    digests: list[str], fingerprints: Mapping[str, str], cache: CacheFile
) -> np.ndarray:
    """Return for each of the clips with the audio `digests` a number that its near copies share."""
    digest = compute_digest([digests, len(fingerprints)])
    stored: dict[str, Any] = cache.read_values()
    if stored.get("digest") != digest:
        groups = find_duplicate_groups(decode_fingerprints(digests, fingerprints))
        stored = {"digest": digest, "groups": groups.tolist()}
        cache.write_values(stored)
    return np.array(stored["groups"], int)


def decode_fingerprints(digests: list[str], fingerprints: Mapping[str, str]) -> list[np.ndarray]:
    """Return the fingerprint of each audio digest. It is empty if the clip was not decoded."""
    return [np.frombuffer(base64.b64decode(fingerprints.get(d, "")), np.uint8) for d in digests]


def _measure_file(task: tuple[str, list[Span]]) -> dict[str, Measurement] | str:
    path, spans = task
    try:
        return {
            str(spans[span_index]): _measure_samples(samples, sample_rate)
            for span_index, samples, sample_rate in read_spans(Path(path), spans)
        }
    except UserError as error:
        return str(error)


def _measure_samples(samples: np.ndarray, sample_rate: int) -> Measurement:
    is_silent = samples.min() == samples.max()
    return Measurement(
        duration=round(len(samples) / sample_rate, 4),
        rate=sample_rate,
        audio=SILENT if is_silent else hashlib.sha256(samples.tobytes()).hexdigest()[:16],
        fingerprint=base64.b64encode(compute_fingerprint(samples, sample_rate).tobytes()).decode(),
    )
