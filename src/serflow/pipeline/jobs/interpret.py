"""Project the embeddings of a run's first model, and measure its feature maps."""

from serflow.pipeline import layout
from serflow.pipeline.devices import initialize_device
from serflow.pipeline.folds import assign_partitions
from serflow.pipeline.freshness import compute_model_record_digest
from serflow.pipeline.job_specs import InterpretationTask
from serflow.pipeline.jobs.context import JobContext
from serflow.pipeline.jobs.inputs import JobInputs, load_model
from serflow.registry import ESTIMATORS
from serflow.storage.provenance import FILE_NAME, InterpretationProvenance


def run(task: InterpretationTask, job: JobContext) -> None:
    spec = task.spec.fit
    inputs, (bundle, _) = JobInputs(task, spec), load_model(spec)
    if spec.model.network_training:
        initialize_device(task.compute.model_copy(update={"gpu": False}), job.thread_count)
    # After the device is set up, because these import the packages that it hides from Keras.
    from serflow.evaluation.interpretation import interpret_model
    from serflow.report.interpretation import write_interpretation

    model = bundle.metadata.spec.model
    partitions = assign_partitions(
        inputs.read_partitions(spec, task.folds_digest)[0], model.selection
    )
    network_file = ESTIMATORS.create_component(spec.model.network).user_file
    features = inputs.get_features(model)
    interpretation = interpret_model(
        bundle, features, inputs.index, partitions, spec.run, network_file
    )
    directory = layout.get_interpretation_directory(spec.run)
    for path in [directory / FILE_NAME, directory / "pooled.csv"]:
        path.unlink(missing_ok=True)
    provenance = InterpretationProvenance(
        key=task.spec.compute_digest(),
        settings=task.spec,
        derived_from=compute_model_record_digest(spec.fit),
    )
    provenance.write_directory(directory, write_interpretation(interpretation, directory))
