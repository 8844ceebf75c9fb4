"""Timers of the training loops."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self._start = time.monotonic(), time.process_time()

    def read_lap(self) -> tuple[float, float]:
        """Return the wall-clock and CPU seconds since the previous call."""
        previous, self._start = self._start, (time.monotonic(), time.process_time())
        return self._start[0] - previous[0], self._start[1] - previous[1]


class Interval:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._start = seconds, time.monotonic()

    def is_due(self) -> bool:
        """Return True at most once per interval."""
        if is_due := time.monotonic() - self._start >= self._seconds:
            self._start = time.monotonic()
        return is_due
