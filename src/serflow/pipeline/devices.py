"""Choose a job's backend, threads and GPU. Keras reads these once, so this runs before it loads."""

import fcntl
import gc
import itertools
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from serflow.config.schema import ComputeConfig
from serflow.errors import UserError
from serflow.training.fitting import Device

logger = logging.getLogger(__name__)

JOBS_PER_GPU = 4  # so that the GPU is busy while other jobs compile
_USABLE_MEMORY_FRACTION = 0.8
# Full-width vectors; and no YNNPACK, whose matrix multiplications are slower than Eigen's here.
_XLA_CPU_FLAGS = ["--xla_cpu_prefer_vector_width=512", "--xla_cpu_experimental_ynn_fusion_type="]
_XLA_GPU_FLAGS = ["--xla_gpu_deterministic_ops=true"]


def initialize_device(compute: ComputeConfig, thread_count: int) -> Device:
    """Load Keras, and return the device that it really computes on."""
    gpu_ids = list_gpu_ids() if compute.gpu else []
    backend = select_backend(compute, has_gpu=bool(gpu_ids))
    if not find_spec(backend):
        raise UserError(f"compute.backend is {backend}, which is not installed")
    _set_environment(backend, thread_count, gpu_ids)
    with _capture_stderr() as messages, _speed_up_keras_import(backend):
        from serflow.models.networks.backend import configure_gpu, get_gpu_name

        gpu_name = get_gpu_name()
    if not gpu_name and (gpu_ids or compute.gpu is True):
        reason = _explain_missing_gpu(backend, gpu_ids, messages)
        if compute.gpu is True:
            raise UserError(f"compute.gpu is true, but {reason}")
        logger.warning("training on the CPU, because %s", reason)
    if not gpu_name:
        return Device(backend, thread_count=thread_count, xla_flags=os.environ["XLA_FLAGS"])
    configure_gpu(use_tf32=compute.precision == "tf32")
    stack_memory_bytes = _get_stack_memory_bytes() if backend == "jax" else 0
    flags = os.environ["XLA_FLAGS"]
    return Device(backend, gpu_name, thread_count, compute.precision, flags, stack_memory_bytes)


def select_backend(compute: ComputeConfig, has_gpu: bool) -> str:
    if compute.backend != "auto":
        return compute.backend
    has_cuda_jax = find_spec("jax_plugins") is not None
    return "jax" if (has_gpu and has_cuda_jax) or not find_spec("tensorflow") else "tensorflow"


def list_gpu_ids() -> list[str]:
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu_id for gpu_id in listed.split(",") if gpu_id not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout.split() if result.returncode == 0 else []


def claim_gpu(gpu_ids: list[str]) -> str:
    """Return the ID of the GPU with the lowest unlocked slot index, and lock it until exit."""
    lock_directory = Path(tempfile.gettempdir(), f"serflow-gpus-{os.getuid()}")
    lock_directory.mkdir(mode=0o700, exist_ok=True)
    for slot_index, gpu_id in enumerate(itertools.cycle(gpu_ids)):
        lock_path = lock_directory / f"{gpu_id.replace('/', '-')}-{slot_index}"
        descriptor = os.open(lock_path, os.O_CREAT | os.O_RDWR)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(descriptor)
    return gpu_id


def select_visible_gpu(gpu_ids: list[str]) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = claim_gpu(gpu_ids) if gpu_ids else "-1"


def merge_xla_flags(defaults: list[str], user_flags: str) -> str:
    """Join the flags. If both name a flag, the user's value is kept."""
    flags = {flag.partition("=")[0]: flag for flag in [*defaults, *user_flags.split()]}
    return " ".join(flags.values())


def _set_environment(backend: str, thread_count: int, gpu_ids: list[str]) -> None:
    select_visible_gpu(gpu_ids)
    flags = _XLA_CPU_FLAGS + (_XLA_GPU_FLAGS if gpu_ids else [])
    os.environ.update(
        KERAS_BACKEND=backend,
        XLA_FLAGS=merge_xla_flags(flags, os.environ.get("XLA_FLAGS", "")),
        # Allocate memory on demand, so that jobs can share a GPU.
        TF_FORCE_GPU_ALLOW_GROWTH="true",
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        TF_NUM_INTRAOP_THREADS=str(thread_count),
        TF_NUM_INTEROP_THREADS="1",
        OMP_NUM_THREADS=str(thread_count),
        OPENBLAS_NUM_THREADS=str(thread_count),
    )
    if not gpu_ids:  # with a GPU, these threads compile
        os.environ["PJRT_NPROC"] = str(thread_count)
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1" if gpu_ids else "3")


def _get_stack_memory_bytes() -> int:
    import jax

    limit = (jax.devices()[0].memory_stats() or {}).get("bytes_limit", 0)
    return int(_USABLE_MEMORY_FRACTION * limit / JOBS_PER_GPU)


def _explain_missing_gpu(backend: str, gpu_ids: list[str], messages: list[str]) -> str:
    if not gpu_ids:
        return f"no GPU is visible on {os.uname().nodename}"
    causes = (line for line in messages if any(word in line.lower() for word in ("cuda", "gpu")))
    cause = next(causes, "its CUDA libraries are not installed").strip()[:300]
    return f"{backend} cannot use the GPU ({cause}); install the extra `gpu` and check the driver"


@contextmanager
def _capture_stderr() -> Iterator[list[str]]:
    """TensorFlow prints notices from C++ that no setting suppresses."""
    lines: list[str] = []
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        descriptor = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(descriptor, 2)
            os.close(descriptor)
            file.seek(0)
            lines += file


@contextmanager
def _speed_up_keras_import(backend: str) -> Iterator[None]:
    """Keras spends two seconds on optional packages and on garbage collection."""
    optional_packages = {"jax", "matplotlib", "sklearn"} - {backend}
    hidden: dict[str, Any] = dict.fromkeys(optional_packages - {*sys.modules})
    sys.modules.update(hidden)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]
