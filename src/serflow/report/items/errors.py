"""The most confident errors, which are often wrong labels or defective recordings."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from serflow.evaluation.metrics import SCORE_COLUMNS
from serflow.evaluation.reliability import get_confidences
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.results import ExperimentResults, split_by_model
from serflow.report.tables import Column, build_table, format_numbers

ERROR_COUNT = 10
MAX_AUDIO_SECONDS = 15


class ErrorsBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        errors = results.predictions[results.predictions.emotion != results.predictions.predicted]
        for model, protocol, rows in split_by_model(errors):
            rows = rows.assign(confidence=100 * get_confidences(rows))
            rows = pd.concat(
                _select_errors(clips, results) for _, clips in rows.groupby("corpus", sort=False)
            )
            keys = results.labels.format_keys(rows, "corpus")
            values: dict[str, Column] = {
                "Clip": [_format_location(clip) for _, clip in rows.iterrows()],
                "True": list(rows.emotion),
                "Predicted": list(rows.predicted),
                "Confidence (%)": format_numbers(rows.confidence),
            }
            table = build_table(rows, keys, values)
            if results.experiment.embed_audio and rows.path.any():
                table.audio_urls = [_encode_audio_url(clip) for _, clip in rows.iterrows()]
            caption = (
                f"The most confident errors of {results.labels.format_model(model, protocol)}, up "
                f"to {ERROR_COUNT} per corpus. {results.format_selections(rows)}"
            )
            yield ReportItem(f"errors_{model}_{protocol}", caption, table)


def _select_errors(errors: pd.DataFrame, results: ExperimentResults) -> pd.DataFrame:
    errors = errors.sort_values("confidence", ascending=False, kind="stable").drop_duplicates("id")
    columns = [*SCORE_COLUMNS, "seed", "id", "speaker", "emotion", "predicted", "confidence"]
    index = results.context.corpora[errors.corpus.iloc[0]].index
    return errors.head(ERROR_COUNT)[columns].merge(index.filter(["id", "path", "start", "end"]))


def _get_span(clip: pd.Series) -> tuple[float, float]:
    span = clip.reindex(["start", "end"]).astype(float).fillna({"start": 0, "end": float("inf")})
    return span.start, span.end


def _format_location(clip: pd.Series) -> str:
    start, end = _get_span(clip)
    if not clip.path:
        return clip.id
    return f"{clip.path} at {start:g} s" if (start, end) != (0, float("inf")) else clip.path


def _encode_audio_url(clip: pd.Series) -> str:
    import soundfile

    from serflow.audio import read_segments

    if not clip.path:
        return ""
    start, end = _get_span(clip)
    [(_, samples, sample_rate)] = read_segments(Path(clip.path), [(start, end)])
    content = io.BytesIO()
    samples = samples[: MAX_AUDIO_SECONDS * sample_rate].clip(-1, 1)
    soundfile.write(content, samples, sample_rate, format="WAV")
    return f"data:audio/wav;base64,{base64.b64encode(content.getvalue()).decode()}"
