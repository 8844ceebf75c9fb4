"""Fits are grouped into jobs, which changes requests and no result."""

import pytest
from helpers import (
    MINIMAL_MODEL_CONFIG,
    SVM_MODELS,
    build_overrides,
    read_predictions_text,
    write_noise,
)
from pipeline_helpers import plan_jobs, run_jobs

from serflow.pipeline.job_specs import JobHeader
from serflow.pipeline.resources import Capacity


def plan_headers(directory, overrides, capacity=None, rule="fit"):
    paths = plan_jobs(directory, overrides, "mine", capacity)
    return [JobHeader.read_file(path) for path in paths if path.parent.name == rule]


def build_emodb_config(model, **compute):
    experiment = {"corpora": ["emodb"], "models": [model], "protocols": ["random10"]}
    return {"compute": compute, "experiments": {"mine": experiment}}


@pytest.mark.parametrize(
    ("model", "capacity", "compute", "expected_sizes", "expected_threads"),
    [
        ("mfez_svm", Capacity(2), {}, [10], 1),
        ("gmtcnet_fast", Capacity(2), {}, [5, 5], 1),
        ("gmtcnet", Capacity(40), {}, [1] * 10, 4),
        ("gmtcnet", Capacity(16, local_gpu_count=1), {}, [10], 4),
        ("gmtcnet", Capacity(16, local_gpu_count=2), {}, [5, 5], 2),
        ("gmtcnet", Capacity(100, is_cluster=True), {"gpu": True}, [10], 4),
        ("gmtcnet", Capacity(100, is_cluster=True), {}, [1] * 10, 1),
        ("mfez_svm", Capacity(2), {"group_size": 4, "threads": 2}, [3, 3, 4], 2),
    ],
)
def test_groups_keep_all_cores_or_gpus_busy(
    tmp_path, model, capacity, compute, expected_sizes, expected_threads
):
    headers = plan_headers(tmp_path, build_emodb_config(model, **compute), capacity)
    assert [header.fit_count for header in headers] == expected_sizes
    assert {header.resources.threads for header in headers} == {expected_threads}


def test_the_group_size_changes_no_prediction(tmp_path, manifest):
    network = {"kind": "timnet", "channels": 3, "blocks": 1, "dropout": 0.2}
    models = {"m": MINIMAL_MODEL_CONFIG | {"network": network}}
    for size in (1, 2):
        sections = {"compute": {"group_size": size}}
        run_jobs(tmp_path / str(size), build_overrides(manifest, models, sections, seeds=[0, 1]))
    assert read_predictions_text(tmp_path / "1") == read_predictions_text(tmp_path / "2")


def test_memory_requests_cover_an_attention_matrix_and_a_long_clip(tmp_path, manifest):
    overrides = build_emodb_config("wide") | {
        "models": {"wide": {"extends": "srestcn", "features": "mfcc"}}
    }
    attention_megabytes = 128 * (188 * 39) ** 2 * 4 / 1e6
    assert plan_headers(tmp_path, overrides)[0].resources.mem_mb > 3 * attention_megabytes
    write_noise(manifest.with_name("alto_sad_00.wav"), seconds=590, sample_rate=8000)
    [header] = plan_headers(
        tmp_path, build_overrides(manifest, SVM_MODELS), Capacity(4), "extract_features"
    )
    assert header.resources.mem_mb > 4 * 900
