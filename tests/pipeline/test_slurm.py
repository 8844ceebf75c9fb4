"""The cluster profile against a real SLURM that these tests start and stop."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import (
    MINIMAL_MODEL_CONFIG,
    ROOT,
    SERFLOW,
    build_overrides,
    run_command,
    wait_until,
    write_config,
)
from pipeline_helpers import run_jobs

PROGRAMS = ["slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter"]
COMMAND = [
    *(SERFLOW, "run", "mine", "--configfile", "mine.yaml", "--profile", "slurm"),
    *("--slurm-status-command", "squeue"),  # there is no accounting database
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]


@pytest.fixture
def run_on_login_node():
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"SLURM is not installed: no {missing[0]}")
    if os.geteuid() or subprocess.run(["unshare", "--net", "--mount", "true"]).returncode:
        pytest.skip("a private SLURM needs root and namespaces")
    with tempfile.TemporaryDirectory() as directory:  # a socket's path must be short
        command = ["unshare", "--net", "--mount", "bash", ROOT / "tests/slurm.sh", directory]
        with subprocess.Popen(command, start_new_session=True) as daemons:

            def run_in_namespace(*command, cwd=directory, **options):
                prefix = "nsenter", f"--target={daemons.pid}", "--net", "--mount", f"--wdns={cwd}"
                return run_command(*prefix, *command, **options)

            try:
                wait_until(Path(directory, "started").exists, 30)
                wait_until(lambda: "idle" in run_in_namespace("sinfo").stdout, 60)
                yield run_in_namespace
                run_in_namespace("scancel", "--user=root")
            finally:
                os.killpg(daemons.pid, signal.SIGKILL)


def list_submissions(run_on_login_node, comment):
    lines = run_on_login_node("scontrol", "--oneliner", "show", "jobs").stdout.splitlines()
    jobs = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines]
    return [job for job in jobs if comment in job.get("Comment", "")]


def read_finished_fits(directory):
    paths = directory.glob("results/fits/**/provenance.json")
    return {path.parents[1].name: path.stat().st_mtime_ns for path in paths}


def test_a_cancelled_timed_out_or_failed_job_loses_no_fit_and_blocks_no_other(
    run_on_login_node, tmp_path, manifest
):
    network = {"file": str(ROOT / "tests/faulty_network.py")}
    models = {"faulty": MINIMAL_MODEL_CONFIG | {"network": network}}
    write_config(tmp_path, manifest, models, seeds=[0, 1, 2, 3, 4])
    run_jobs(tmp_path, build_overrides(manifest, models), "results/features/calls/mfcc.h5")
    (tmp_path / "faults").write_text("cancel timeout raise")
    snapshots = []
    with ThreadPoolExecutor() as pool:
        run = pool.submit(run_on_login_node, *COMMAND, cwd=tmp_path, timeout=500)
        for fault in ("cancel", "timeout"):
            wait_until(
                lambda path=tmp_path / fault: (path.exists() and path.read_text()) or run.done()
            )
            snapshots.append(read_finished_fits(tmp_path))
            job_id = (tmp_path / fault).read_text()
            expire = "scontrol", "update", f"JobId={job_id}", "EndTime=now+1"
            run_on_login_node(*(("scancel", job_id) if fault == "cancel" else expire))
        run.result()
    jobs, finished = list_submissions(run_on_login_node, "rule_fit"), read_finished_fits(tmp_path)
    assert [job["JobState"] for job in jobs] == ["CANCELLED", "TIMEOUT", "FAILED", "COMPLETED"]
    assert [job["MinMemoryNode"][0] for job in jobs] == ["2", "4", "6", "8"]  # gigabytes
    assert [sorted(snapshot) for snapshot in snapshots] == [["seed0"], ["seed0", "seed2"]]
    assert snapshots[-1].items() < finished.items()
    # The third attempt trained seed 4, failed on seed 1, and still trained seed 3.
    assert sorted(finished, key=finished.get) == ["seed0", "seed2", "seed4", "seed3", "seed1"]
    assert (tmp_path / "results/experiments/mine/report.html").exists()
    assert not list_submissions(run_on_login_node, "index_corpus")


def test_slurm_receives_one_gpu_and_the_runtime_of_a_group(run_on_login_node, tmp_path, manifest):
    models = {
        "short": {"extends": "tiny"},
        "long": {"extends": "gmtcnet", "training": {"epochs": 500_000}},
    }
    write_config(tmp_path, manifest, models, protocols=["speakers"])
    run_jobs(tmp_path, build_overrides(manifest, models), "results/features/calls/mfcc.h5")
    run_on_login_node("scontrol", "update", "PartitionName=main", "State=DOWN")  # queue, run none
    with ThreadPoolExecutor() as pool:
        command = [*COMMAND, "--retries", "0", "--config", "compute={gpu: true}"]
        run = pool.submit(run_on_login_node, *command, cwd=tmp_path, fails=True, timeout=200)
        wait_until(lambda: len(list_submissions(run_on_login_node, "rule_fit")) == 5 or run.done())
        jobs = list_submissions(run_on_login_node, "rule_fit")
        run_on_login_node("scancel", "--user=root")
        run.result()
    group, *single_fits = sorted(jobs, key=lambda job: job["TimeLimit"])
    assert group["TimeLimit"] == "00:06:00"  # four short fits
    assert len(single_fits) == 4
    assert all("00:20:00" < job["TimeLimit"] < "01:00:00" for job in single_fits)
    assert all(re.fullmatch(r"gres.gpu.1", job["TresPerJob"]) for job in jobs)
