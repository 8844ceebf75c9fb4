"""Decode the clips of an index: whole files and segments, each file once, in bounded memory."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from serflow.audio import read_audio, read_segments

Result = TypeVar("Result")
Span = tuple[float, float]
WHOLE_FILE: Span = (0.0, math.inf)
_PENDING_CLIPS_PER_THREAD = 4


def read_clips(index: pd.DataFrame, thread_count: int) -> Iterator[tuple[int, np.ndarray, int]]:
    """Decode every clip of `index`, in any order.

    Yields
    ------
    position : int
        The clip's row position in `index`.
    samples : np.ndarray of float32, shape (sample_count,)
    sample_rate : int
        The file's own, in Hz.
    """
    results = _map_in_pool(lambda samples, rate: (samples, rate), index, thread_count)
    return ((position, samples, sample_rate) for position, (samples, sample_rate) in results)


def map_clips(
    function: Callable[[np.ndarray, int], Result], index: pd.DataFrame, thread_count: int
) -> Iterator[tuple[int, Result]]:
    """Apply `function(samples, sample_rate)` to every clip of `index`, in worker threads.

    Yields
    ------
    position : int
        The clip's row position in `index`. The order is arbitrary.
    result
        The value that `function` returned.
    """
    with threadpool_limits(1):
        yield from _map_in_pool(function, index, thread_count)


def list_spans(index: pd.DataFrame) -> list[Span]:
    """Return the start and end of each clip in seconds."""
    if "start" not in index:
        return [WHOLE_FILE] * len(index)
    return list(zip(index.start.tolist(), index.end.tolist(), strict=True))


def read_spans(path: Path, spans: list[Span]) -> Iterator[tuple[int, np.ndarray, int]]:
    """Like `read_segments`, but with the limits and messages of `read_audio` for a whole file."""
    if spans == [WHOLE_FILE]:
        yield 0, *read_audio(path)
    else:
        yield from read_segments(path, spans)


def _map_in_pool(
    function: Callable[[np.ndarray, int], Result], index: pd.DataFrame, thread_count: int
) -> Iterator[tuple[int, Result]]:
    pending: deque[tuple[int, Future[Result]]] = deque()
    with ThreadPoolExecutor(thread_count) as pool:
        for task in _submit_tasks(function, index, pool):
            pending.append(task)
            if len(pending) >= _PENDING_CLIPS_PER_THREAD * thread_count:
                position, future = pending.popleft()
                yield position, future.result()
        yield from ((position, future.result()) for position, future in pending)


def _submit_tasks(
    function: Callable[[np.ndarray, int], Result], index: pd.DataFrame, pool: ThreadPoolExecutor
) -> Iterator[tuple[int, Future[Result]]]:
    """Workers decode whole files. This thread decodes segments, as far as it is iterated."""
    spans, positions_by_path = list_spans(index), defaultdict(list)
    for position, path in enumerate(index.path.tolist()):
        positions_by_path[path].append(position)

    def process_file(path: Path) -> Result:
        return function(*read_audio(path))

    for path, positions in positions_by_path.items():
        file_spans = [spans[position] for position in positions]
        if file_spans == [WHOLE_FILE]:
            yield positions[0], pool.submit(process_file, Path(path))
            continue
        for span_index, samples, sample_rate in read_segments(Path(path), file_spans):
            yield positions[span_index], pool.submit(function, samples, sample_rate)
