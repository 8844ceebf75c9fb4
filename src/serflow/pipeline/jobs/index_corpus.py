"""Download or generate a corpus if necessary, and write its index and folds."""

import fcntl

from serflow.config.schema import Config
from serflow.corpora.index import format_index
from serflow.pipeline import layout
from serflow.pipeline.folds import format_folds
from serflow.pipeline.job_specs import IndexTask
from serflow.pipeline.jobs.context import JobContext
from serflow.pipeline.plan import Plan
from serflow.storage.atomic import write_text


def run(task: IndexTask, job: JobContext) -> None:
    plan = Plan(Config.model_validate(task.config), job.thread_count)
    if plan.loader.needs_preparation(task.corpus):
        layout.INDEX_CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with (layout.INDEX_CACHE_DIRECTORY / ".lock").open("a") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)  # a pool's job may download the same corpus
            plan.loader.prepare_corpus(task.corpus)
    index = plan.load_corpus(task.corpus).index
    write_text(layout.get_index_path(task.corpus), format_index(index))
    for protocol, seed in task.splits:
        folds = plan.split_corpus(task.corpus, protocol, seed)
        write_text(layout.get_folds_path(task.corpus, protocol, seed), format_folds(index, folds))
