"""Write feature files of one corpus, and copy the clips that other files already have."""

from serflow.config.schema import Config
from serflow.errors import UserError
from serflow.features.conditions import Degradation
from serflow.features.store import write_features
from serflow.pipeline import layout
from serflow.pipeline.devices import list_gpu_ids, select_visible_gpu
from serflow.pipeline.job_specs import FeaturesTask
from serflow.pipeline.jobs.context import JobContext
from serflow.pipeline.plan import Plan
from serflow.registry import FEATURE_EXTRACTORS


def run(task: FeaturesTask, job: JobContext) -> None:
    plan = Plan(Config.model_validate(task.config), job.thread_count)
    index, gpu = plan.load_corpus(task.corpus).source_index, plan.config.compute.gpu
    for path, spec in task.files.items():
        extractor = FEATURE_EXTRACTORS.create_component(spec.settings)
        degradation = Degradation(spec.condition) if spec.condition else None
        noise = degradation.compute_noise_digest() if degradation else ""
        if (extractor.compute_source_digest(), noise) != (spec.source_digest, spec.noise):
            source = "its Python file, encoder directory or noise_directory"
            raise UserError(f"{path}: {source} changed during the run; run again")
        if gpu_ids := list_gpu_ids() if gpu and extractor.uses_gpu else []:
            select_visible_gpu(gpu_ids)
        write_features(
            path,
            index,
            spec,
            reusable_paths=[] if task.is_forced else layout.list_feature_paths(),
            thread_count=job.thread_count,
            use_gpu=bool(gpu_ids),
            degrade=degradation,
        )
