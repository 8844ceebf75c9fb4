"""Test stored models without training: on another corpus, or under a condition."""

import numpy as np
import pandas as pd

from serflow.corpora.transfer import match_classes
from serflow.models.inference import load_classifier
from serflow.pipeline.devices import initialize_device
from serflow.pipeline.freshness import compute_model_record_digest
from serflow.pipeline.job_specs import ModelTest, ModelTestTask
from serflow.pipeline.jobs.context import JobContext
from serflow.pipeline.jobs.inputs import JobInputs, load_model
from serflow.pipeline.jobs.outputs import build_provenance_fields, tabulate_predictions
from serflow.registry import ESTIMATORS
from serflow.storage.provenance import FILE_NAME, ConditionProvenance, FitProvenance
from serflow.storage.specs import ConditionSpec, FitSpec
from serflow.storage.tables import write_csv

_TRAINING_FIELDS = "selection", "parameters", "seconds", "cpu_seconds", "device", "threads"


def run(task: ModelTestTask, job: JobContext) -> None:
    first_spec = _get_fit_spec(task.tests[0])
    inputs = JobInputs(task, first_spec)
    if first_spec.model.network_training:
        initialize_device(task.compute.model_copy(update={"gpu": False}), job.thread_count)
    for test in task.tests:
        _test_model(test, inputs)


def _get_fit_spec(test: ModelTest) -> FitSpec:
    return test.spec.fit if isinstance(test.spec, ConditionSpec) else test.spec


def _test_model(test: ModelTest, inputs: JobInputs) -> None:
    """Only the classes that both corpora have are tested, and only they can be predicted."""
    spec, directory = _get_fit_spec(test), test.output_directory
    bundle, training = load_model(test.model_spec)
    model, model_classes = bundle.metadata.spec.model, bundle.metadata.classes
    matches = match_classes(model_classes, inputs.corpus.classes)
    is_tested = inputs.index.emotion.isin(matches).to_numpy()
    if not spec.run.is_transfer:
        is_tested = inputs.read_partitions(spec, test.folds_digest)[spec.fold] == "test"
    clips, features = inputs.index[is_tested], inputs.get_features(model)[is_tested]
    classes, network_file = (
        sorted({*matches.values()}),
        ESTIMATORS.create_component(spec.model.network).user_file,
    )
    probabilities = load_classifier(bundle, features.shape[1:], network_file).predict(features)
    # An unshared class may have taken all of the probability.
    probabilities = probabilities[:, np.isin(model_classes, classes)].astype(float) + 1e-300
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    clips = clips.assign(emotion=clips.emotion.map(matches))

    (directory / FILE_NAME).unlink(missing_ok=True)
    predictions = tabulate_predictions(clips, classes, {training.selection: probabilities})
    write_csv(directory / "predictions.csv", predictions)
    derived_from = compute_model_record_digest(spec.fit)
    if isinstance(test.spec, ConditionSpec):
        key = test.spec.compute_digest()
        provenance = ConditionProvenance(key=key, settings=test.spec, derived_from=derived_from)
        provenance.write_directory(directory, ["predictions.csv"])
        return
    write_csv(directory / "curve.csv", pd.DataFrame(columns=["epoch"]))
    fields = build_provenance_fields(spec, bundle.metadata.spec, inputs, training.backend)
    fields |= {name: getattr(training, name) for name in _TRAINING_FIELDS}
    transfer = FitProvenance(**fields, folds=1, derived_from=derived_from)
    transfer.write_directory(directory, ["predictions.csv", "curve.csv"])
