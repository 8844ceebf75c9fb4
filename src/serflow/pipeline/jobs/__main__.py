"""Run one job: python -m serflow.pipeline.jobs JOB_FILE LOG_FILE THREAD_COUNT."""

import gc
import logging
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path


def main() -> None:
    job_path, log_path, thread_count = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    os.environ["OPENBLAS_NUM_THREADS"] = str(thread_count)  # idle threads spin when NumPy loads
    gc.set_threshold(100_000)  # most objects come from imports, and are never garbage
    from serflow.console import PREFIX, configure_logging, logger
    from serflow.pipeline import job_specs
    from serflow.pipeline.jobs.context import JobContext, format_exception

    warning_handler = logging.StreamHandler(os.fdopen(os.dup(2), "w"))
    warning_handler.setLevel(logging.WARNING)
    warning_handler.setFormatter(logging.Formatter(f"{PREFIX}%(message)s"))
    with log_path.open("a") as log_file:
        for descriptor in (1, 2):
            os.dup2(log_file.fileno(), descriptor)
    configure_logging()
    logger.addHandler(warning_handler)
    job_path.with_suffix(".error").unlink(missing_ok=True)
    try:
        rule = job_path.parent.name
        task = job_specs.TASK_TYPES[rule].model_validate_json(job_path.read_bytes().splitlines()[1])
        import_module(f"serflow.pipeline.jobs.{rule}").run(task, JobContext(job_path, thread_count))
    except Exception as error:
        traceback.print_exc()
        job_path.with_suffix(".error").write_text(format_exception(error), encoding="utf-8")
        sys.exit(1)
    job_path.with_suffix(".done").touch()
    sys.stdout.flush()
    os._exit(0)  # TensorFlow takes a second to shut down


if __name__ == "__main__":
    main()
