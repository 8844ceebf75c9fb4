"""A model's class probabilities for a recording, as a whole or over time."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from serflow import audio
from serflow.audio.voice_activity import Window, split_windows
from serflow.errors import UserError, format_unknown_name
from serflow.parallel import map_in_threads
from serflow.predict.model import DEFAULT_MODEL, load_model
from serflow.predict.sources import Recording, Source, build_recording

if TYPE_CHECKING:
    import pandas as pd

    from serflow.storage.bundles import Bundle

NO_SPEECH = "no speech"
Row = dict[str, Any]
_MAX_BUFFERED_SECONDS = 120
# Of the standard deviation. A smaller offset is usual, and the model was trained with it.
_MAX_DC_OFFSET = 0.05


class Recognizer:
    """A trained model that classifies the speech in recordings.

    Parameters
    ----------
    model
        "general", "emodb", a model bundle or its path, or a file from `serflow export` whose
        input is a waveform.
    network, features
        The Python file of a custom network, and of custom features. A bundle cannot choose code.
    classes
        The classes to choose among; by default all of the model's.
    report_progress
        Called with the duration in seconds of each finished window, possibly from several threads.
    """

    def __init__(
        self,
        model: "Bundle | Path | str" = DEFAULT_MODEL,
        network: Path | str | None = None,
        features: Path | str | None = None,
        *,
        classes: Sequence[str] | None = None,
        report_progress: Callable[[float], Any] = lambda _: None,
    ) -> None:
        self._model, self._report_progress = load_model(model, network, features), report_progress
        self.classes = _select_classes(self._model.classes, classes)
        self._is_selected = np.isin(self._model.classes, self.classes)

    def predict(self, source: Source, sample_rate: int | None = None) -> "pd.DataFrame":
        """Classify a recording as a whole.

        Parameters
        ----------
        source
            A path, a binary file object, or an array of shape (samples,), (samples, channels) or
            (channels, samples): floats with a full scale of 1, int16 or int32.
        sample_rate
            Of an array, in Hz.

        Returns
        -------
        pd.DataFrame
            One row: `path`, `emotion` and `p_<emotion>`, the mean over the windows with speech.
            Without speech, `emotion` is "no speech" and the probabilities are NaN.
        """
        return _build_table(self._iterate_rows(build_recording(source, sample_rate), False))

    def timeline(self, source: Source, sample_rate: int | None = None) -> "pd.DataFrame":
        """Like `predict`, with one row per window and its `start` and `end` in seconds."""
        return _build_table(self.stream_timeline(source, sample_rate))

    def stream_timeline(self, source: Source, sample_rate: int | None = None) -> Iterator[Row]:
        """Yield the rows of `timeline` as dictionaries; from a pipe, as its audio arrives."""
        return self._iterate_rows(build_recording(source, sample_rate), True)

    def predict_recordings(
        self, recordings: list[Recording], timeline: bool = False, thread_count: int = 1
    ) -> Iterator[Row | UserError]:
        """Yield the rows or the error of each recording, in order."""

        def iterate_results(recording: Recording, thread_count: int) -> Iterator[Row | UserError]:
            try:
                rows = self._iterate_rows(recording, timeline, thread_count)
                # A file that fails midway gives no rows.
                yield from rows if recording.is_stream else list(rows)
            except UserError as error:
                yield error

        thread_count = thread_count if self._model.is_thread_safe else 1
        if len(recordings) == 1 or any(recording.is_stream for recording in recordings):
            for recording in recordings:
                yield from iterate_results(recording, 1 if recording.is_stream else thread_count)
        else:
            lists = map_in_threads(lambda r: list(iterate_results(r, 1)), recordings, thread_count)
            yield from itertools.chain.from_iterable(lists)

    def _iterate_rows(
        self, recording: Recording, timeline: bool, thread_count: int = 1
    ) -> Iterator[Row]:
        max_buffered_seconds = 0 if timeline and recording.is_stream else _MAX_BUFFERED_SECONDS
        results = self._classify_windows(recording, max_buffered_seconds, thread_count)
        start, weighted_sum = 0.0, np.zeros(len(self.classes))
        for seconds, probabilities in results:
            if timeline:
                times = {"start": round(start, 2), "end": round(start + seconds, 2)}
                yield self._build_row({"path": recording.name} | times, probabilities)
            start, weighted_sum = start + seconds, weighted_sum + seconds * probabilities
        if not timeline:
            yield self._build_row({"path": recording.name}, weighted_sum)

    def _classify_windows(
        self, recording: Recording, max_buffered_seconds: float, thread_count: int
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Yield each window's duration and probabilities, which are zeros without speech."""
        stream = audio.stream_audio(recording.source)
        first_block, sample_rate = next(stream)
        blocks = itertools.chain([first_block], (block for block, _ in stream))

        def classify_window(window: Window) -> tuple[float, np.ndarray]:
            samples, probabilities = window.samples, np.zeros(len(self.classes))
            if window.has_speech:
                if abs(offset := samples.mean()) > _MAX_DC_OFFSET * samples.std():
                    samples = samples - offset
                # A class that is not selected may have all of the probability.
                selected = self._model.predict(samples, sample_rate)[self._is_selected]
                probabilities = selected.astype(float) + 1e-300
                probabilities /= probabilities.sum()
            self._report_progress(len(samples) / sample_rate)
            return len(samples) / sample_rate, probabilities

        window_seconds = self._model.window_seconds
        windows = split_windows(blocks, sample_rate, window_seconds, max_buffered_seconds)
        if thread_count == 1:
            return map(classify_window, windows)
        return map_in_threads(classify_window, windows, thread_count)

    def _build_row(self, columns: Row, weights: np.ndarray) -> Row:
        emotion = self.classes[weights.argmax()] if weights.any() else NO_SPEECH
        probabilities = weights / (weights.sum() or np.nan)
        names = [f"p_{name}" for name in self.classes]
        return (
            columns | {"emotion": emotion} | dict(zip(names, probabilities.tolist(), strict=True))
        )


def _select_classes(model_classes: list[str], names: Sequence[str] | None) -> list[str]:
    if names is None:
        return model_classes
    if isinstance(names, str):
        raise UserError(f"classes: expected a list of names, found {names!r}")
    for name in names:
        if name not in model_classes:
            raise UserError(f"classes: {format_unknown_name('class', name, model_classes)}")
    if len({*names}) < 2:
        raise UserError(f"classes: expected two or more, found {len({*names})}")
    return [name for name in model_classes if name in names]


def _build_table(rows: Iterable[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows))
