"""Build the tables and the provenance of a fit's record."""

import platform
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from serflow.pipeline import layout
from serflow.pipeline.jobs.inputs import JobInputs
from serflow.registry import FEATURE_EXTRACTORS
from serflow.storage.bundles import Bundle, BundleMetadata
from serflow.storage.provenance import FILE_NAME, FIT_FILE_NAMES, CorpusStatistics, FitProvenance
from serflow.storage.records import BEST_ON_TEST
from serflow.storage.specs import FitSpec
from serflow.storage.tables import write_csv
from serflow.training.fitting import Device
from serflow.training.monitor import Monitor
from serflow.training.task import FitResult, FitTask

_get_version = cache(version)


def tabulate_predictions(
    clips: pd.DataFrame, classes: list[str], probabilities_by_selection: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Return predictions.csv. Each array has shape (clips, classes)."""
    tables = []
    for selection, probabilities in probabilities_by_selection.items():
        probabilities = probabilities.reshape(len(clips), len(classes))
        columns = {name: clips[name].to_numpy() for name in ("id", "speaker", "emotion")}
        columns["predicted"] = np.array(classes)[probabilities.argmax(axis=1)]
        columns |= {
            f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)
        }
        tables.append(pd.DataFrame({"selection": [selection] * len(clips)} | columns))
    return pd.concat(tables)


def build_provenance_fields(
    spec: FitSpec, trained_spec: FitSpec, inputs: JobInputs, backend: str
) -> dict[str, Any]:
    """Return the fields of `FitProvenance` that do not come from training.

    `trained_spec` differs from `spec` in having the settings that a search chose.
    """
    parts = FEATURE_EXTRACTORS.create_component(trained_spec.features.settings).list_parts()
    packages = [
        "serflow",
        "numpy",
        backend,
        *(name for part in parts for name in part.required_packages),
    ]
    packages += ["keras"] if backend in ("tensorflow", "jax") else []
    clip_seconds = get_clip_seconds(trained_spec, inputs)
    durations = inputs.index.duration.to_numpy()
    cropped_seconds = np.maximum(durations - (clip_seconds or np.inf), 0)
    statistics = CorpusStatistics(
        clips=len(durations),
        speakers=len(inputs.corpus.speakers),
        classes=inputs.corpus.classes,
        cropped_clips=int((cropped_seconds > 0).sum()),
        cropped_share=round(cropped_seconds.sum() / durations.sum(), 5),
        alteration=inputs.corpus.alteration,
    )
    return {
        **spec.run._asdict(),
        "fold": spec.fold,
        "key": spec.compute_digest(),
        "settings": spec,
        "backend": backend,
        "extraction": inputs.get_extraction_cost(trained_spec.model),
        "versions": {"python": platform.python_version()} | {p: _get_version(p) for p in packages},
        "data": statistics,
    }


def get_clip_seconds(spec: FitSpec, inputs: JobInputs) -> float | None:
    """Return the length that clips were padded or cropped to; None if each is one vector."""
    return spec.features.clip_seconds if inputs.get_features(spec.model).shape[1] > 1 else None


def write_fit_record(
    spec: FitSpec,
    trained_spec: FitSpec,
    inputs: JobInputs,
    task: FitTask,
    result: FitResult,
    device: Device,
    **fields: Any,
) -> None:
    """Write a fit's bundle, predictions and curve, and last its provenance with `fields`."""
    directory, corpus, model = layout.get_fit_directory(spec.fit), inputs.corpus, trained_spec.model
    (directory / FILE_NAME).unlink(missing_ok=True)  # the old record must not describe new files
    clips = inputs.index.iloc[task.train.rows]
    metadata = BundleMetadata(
        spec=trained_spec,
        classes=corpus.classes,
        rate=int(clips.rate.max()),
        seconds=get_clip_seconds(trained_spec, inputs) or clips.duration.quantile(0.95),
        trained_on=corpus.describe_training_data(clips),
        resolved_features=inputs.get_resolved_settings(model),
        calibrated_on=result.calibrated_on,
    )
    mean, scale, _ = result.statistics
    Bundle(metadata, mean, scale, result.weights).save(directory / "model.npz")

    monitor = task.monitor or Monitor(np.empty(0, int), np.empty(0, int))
    probabilities = {model.selection: monitor.selected_probabilities}
    curve = pd.DataFrame(result.curve or {"epoch": []})
    if result.curve and task.monitor:
        probabilities[BEST_ON_TEST] = monitor.best_probabilities
        curve[["test_loss", "test_accuracy"]] = monitor.scores
    predictions = tabulate_predictions(
        inputs.index.iloc[monitor.rows], corpus.classes, probabilities
    )
    write_csv(directory / "predictions.csv", predictions)
    write_csv(directory / "curve.csv", curve)
    FitProvenance(
        **build_provenance_fields(spec, trained_spec, inputs, device.backend),
        selection=model.selection,
        epoch=result.epoch,
        parameters=result.parameter_count,
        c=model.network.to_dict()["c"][0] if model.network.kind == "logistic" else None,
        seconds=round(result.seconds, 2),
        cpu_seconds=round(result.cpu_seconds, 2),
        resumed=result.resume_count,
        device=device.name,
        threads=device.thread_count,
        precision=device.precision,
        xla_flags=device.xla_flags,
        stack_size=result.stack_size,
        **fields,
    ).write_directory(directory, FIT_FILE_NAMES)
