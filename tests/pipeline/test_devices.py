import tempfile

import numpy as np
import pytest
from helpers import build_overrides, read_provenance_json, run_mine, write_config
from pipeline_helpers import run_jobs

from serflow.config.loading import load_config
from serflow.errors import UserError
from serflow.pipeline import devices
from serflow.storage import read_csv

FIT = "results/fits/calls/minimal/holdout/seed0/fold0"


def test_jobs_spread_over_the_gpus_and_then_share_them(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    assert [devices.claim_gpu(devices.list_gpu_ids()) for _ in range(5)] == [
        "2",
        "5",
        "2",
        "5",
        "2",
    ]


@pytest.mark.parametrize(
    ("backend", "has_gpu", "has_cuda_jax", "expected"),
    [
        ("auto", True, True, "jax"),
        ("auto", True, False, "tensorflow"),
        ("auto", False, True, "tensorflow"),
        ("tensorflow", True, True, "tensorflow"),
        ("jax", False, False, "jax"),
    ],
)
def test_jax_is_selected_for_a_gpu(monkeypatch, backend, has_gpu, has_cuda_jax, expected):
    monkeypatch.setattr(
        devices, "find_spec", lambda name: name != "jax_plugins" or has_cuda_jax or None
    )
    compute = load_config({"compute": {"backend": backend}}).compute
    assert devices.select_backend(compute, has_gpu) == expected


def test_a_required_gpu_that_is_missing_fails_the_job(tmp_path, manifest, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(UserError, match=r"compute\.gpu is true, but no GPU is visible"):
        run_jobs(tmp_path, build_overrides(manifest, sections={"compute": {"gpu": True}}))


def test_jax_follows_tensorflow_explains_the_cpu_and_records_merged_flags(
    tmp_path, manifest, monkeypatch
):
    pytest.importorskip("jax")
    run_jobs(tmp_path / "tensorflow", build_overrides(manifest))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")  # no such GPU
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_prefer_vector_width=256")
    write_config(tmp_path / "jax", manifest, sections={"compute": {"backend": "jax"}})
    errors = run_mine(tmp_path / "jax").stderr
    assert "training on the CPU, because jax cannot use the GPU" in errors
    provenance = read_provenance_json(tmp_path / "jax" / FIT)
    assert (provenance["backend"], provenance["device"]) == ("jax", "CPU")
    flags = {*provenance["xla_flags"].split()}
    assert {"--xla_cpu_prefer_vector_width=256", "--xla_gpu_deterministic_ops=true"} <= flags
    curves = [read_csv(tmp_path / backend / FIT / "curve.csv") for backend in ("tensorflow", "jax")]
    assert curves[0].train_loss.iloc[-1] < curves[0].train_loss.iloc[0]
    np.testing.assert_allclose(*curves, rtol=1e-3)
