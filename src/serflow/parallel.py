"""Process clips concurrently. Decoding, resampling, FFTs and hashing all release the GIL."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_PENDING_ITEMS = 128


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int
) -> Iterator[Result]:
    """Like `map`, in order, with a bounded number of items and results in memory."""
    iterator = iter(items)
    with threadpool_limits(1), ThreadPoolExecutor(thread_count) as pool:
        while chunk := list(itertools.islice(iterator, _MAX_PENDING_ITEMS)):
            yield from pool.map(function, chunk)
