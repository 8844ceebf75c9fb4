import shutil
import sys
from pathlib import Path

from helpers import ROOT, SVM_MODELS, read_predictions_text, run_command, run_mine, write_config

UV = Path(sys.executable).with_name("uv")


def test_a_wheel_runs_in_any_directory_and_a_reinstall_reruns_nothing(tmp_path, manifest):
    source, home = tmp_path / "source", tmp_path / "mes expériences"
    listing = run_command(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listing.stdout.split("\0")):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    run_command(UV, "build", "--wheel", "--out-dir", tmp_path, source)

    run_command(UV, "venv", "--python", sys.executable, home / "env")
    constraints = "--constraints", ROOT / "envs/requirements.txt"
    install = UV, "pip", "install", "--python", home / "env", *constraints, *tmp_path.glob("*.whl")
    run_command(*install)
    serflow = home / "env/bin/serflow"
    write_config(home, manifest, SVM_MODELS)
    run_mine(home, program=serflow)
    assert len(read_predictions_text(home).splitlines()) == 9
    assert "EMO-DB" in run_command(serflow, "card", cwd=home).stdout
    assert "write_report" in run_command(serflow, "run", "figures", "--dry-run", cwd=home).stdout
    assert [*home.glob("env/lib/*/site-packages/serflow/results/reference/fits.jsonl")]

    run_command(*install, "--reinstall-package", "serflow")
    assert "Nothing to be done" in run_mine(home, program=serflow).stderr
