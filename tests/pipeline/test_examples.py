"""The manual's examples, run on a small generated corpus in place of EMO-DB."""

import os
import random
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, run_command, write_noise
from pipeline_helpers import count_planned_work, read_report_table, run_jobs

import serflow
from serflow.storage import read_csv


def list_code_blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())


def load_example(directory, manifest, index):
    for code in list_code_blocks("own-ideas.md", "python"):
        (directory / code.splitlines()[0].removeprefix("# ")).write_text(code)
    overrides = yaml.safe_load(list_code_blocks("own-ideas.md", "yaml")[index])
    overrides.setdefault("models", {})["tiny"] = {
        "training": {"epochs": 4},
        "network": {"blocks": 1},
    }
    overrides["experiments"]["mine"]["show"] = ["cost"]
    return overrides | {"corpora": {"emodb": {"path": str(manifest)}}}


def check_bundle_repeats_its_fit(directory, model, **files):
    recorded = read_report_table(directory, "predictions").query(
        f"model == '{model}' and fold == 0"
    )
    protocol = recorded.protocol.iloc[0]
    recognizer = serflow.Recognizer(
        directory / f"results/fits/emodb/{model}/{protocol}/seed0/fold0/model.npz", **files
    )
    predicted = pd.concat(map(recognizer.predict, recorded.path))
    np.testing.assert_allclose(
        predicted.filter(regex="^p_"), recorded.filter(regex="^p_"), atol=1e-4
    )


def test_custom_features_train_predict_and_rerun_after_an_edit(tmp_path, manifest):
    pytest.importorskip("opensmile")
    run_jobs(tmp_path, overrides := load_example(tmp_path, manifest, 0))
    scores = read_report_table(tmp_path, "scores").set_index("model").uar
    assert scores[["egemaps_svm", "bands_svm", "joined_svm"]].min() > 30  # chance is 20
    check_bundle_repeats_its_fit(tmp_path, "joined_svm", features=tmp_path / "my_features.py")
    with pytest.raises(serflow.UserError, match=r"give my_features\.py"):
        check_bundle_repeats_its_fit(tmp_path, "bands_svm")
    (tmp_path / "helper.py").write_text("")
    with (tmp_path / "my_features.py").open("a") as file:
        file.write("import helper\n")
    run_jobs(tmp_path, overrides)
    (tmp_path / "helper.py").write_text("VERSION = 2")
    assert count_planned_work(tmp_path, overrides) == {
        "extract_features": 1,
        "fit": 8,
        "write_report": 1,
    }


def test_a_custom_loss_and_classifier_are_scored(tmp_path, manifest):
    overrides = load_example(tmp_path, manifest, 1)
    overrides["experiments"]["mine"]["test_conditions"] = ["noise_80db"]
    run_jobs(tmp_path, overrides)
    scores = read_report_table(tmp_path, "scores").pivot(
        index="model", columns="condition", values="uar"
    )
    assert scores.clean[["balanced_svm", "forest"]].min() > 30
    np.testing.assert_allclose(scores.noise_80db, scores.clean, atol=7.6)  # three clips
    with pytest.raises(serflow.UserError, match="would run code that the bundle names"):
        check_bundle_repeats_its_fit(tmp_path, "forest")
    (tmp_path / "my_loss.py").write_text((tmp_path / "my_loss.py").read_text().replace("=2", "=1"))
    assert count_planned_work(tmp_path, overrides) == {"fit": 4, "test_model": 1, "write_report": 1}


def test_a_search_is_reported_and_its_bundle_has_the_chosen_settings(tmp_path, manifest):
    run_jobs(tmp_path, load_example(tmp_path, manifest, 2))
    check_bundle_repeats_its_fit(tmp_path, "tuned_svm")
    tables = [*map(read_csv, (tmp_path / "results/experiments/mine/tables").glob("search*.csv"))]
    assert max(map(len, tables)) >= 4
    assert "C 1" in "".join(table.to_csv() for table in tables)


def test_conditions_are_scored_without_retraining(tmp_path, manifest):
    write_noise(tmp_path / "noises/cafe.wav", seconds=3)
    overrides = load_example(tmp_path, manifest, 3)
    conditions = overrides["experiments"]["mine"].pop("test_conditions")
    run_jobs(tmp_path, overrides)
    clean = read_report_table(tmp_path, "predictions")
    overrides["experiments"]["mine"]["test_conditions"] = conditions
    assert "fit" not in count_planned_work(tmp_path, overrides)
    run_jobs(tmp_path, overrides)
    predictions = read_report_table(tmp_path, "predictions")
    assert predictions.condition.value_counts().to_dict() == dict.fromkeys(
        ["clean", *conditions], 40
    )
    pd.testing.assert_frame_equal(
        predictions[predictions.condition == "clean"].reset_index(drop=True), clean
    )
    assert predictions.groupby("condition").p_angry.sum().is_unique
    assert [*tmp_path.glob("results/experiments/mine/figures/conditions*.png")]


def test_a_custom_network_trains_and_predicts(tmp_path, manifest):
    [code], [text] = (
        list_code_blocks("own-network.md", language) for language in ("python", "yaml")
    )
    (tmp_path / "my_network.py").write_text(code)
    overrides = yaml.safe_load(text.replace("epochs: 60", "epochs: 2"))
    experiment = {
        "corpora": ["emodb"],
        "models": ["small_cnn"],
        "protocols": ["holdout"],
        "show": ["projections"],
    }
    overrides |= {
        "corpora": {"emodb": {"path": str(manifest)}},
        "experiments": {"mine": experiment},
    }
    run_jobs(tmp_path, overrides)
    check_bundle_repeats_its_fit(tmp_path, "small_cnn", network=tmp_path / "my_network.py")


def test_the_python_api_changes_no_process_state(tmp_path, manifest, monkeypatch):
    def read_process_state():
        return (
            dict(os.environ),
            Path.cwd(),
            random.getstate(),
            np.random.get_state()[1].tolist(),
            [*sys.path],
        )

    [code] = list_code_blocks("python.md", "python")
    corpora = {"emodb": {"path": str(manifest)}}
    (tmp_path / "example.py").write_text(
        code.replace("config = {", f"config = {{'corpora': {corpora}, ")
    )
    monkeypatch.chdir(tmp_path)
    state = read_process_state()
    results = runpy.run_path("example.py")["results"]
    assert read_process_state() == state
    assert (len(results.scores), len(results.predictions), results.report_path.exists()) == (
        1,
        40,
        True,
    )
    with pytest.raises(serflow.UserError, match="unknown model 'svn'"):
        serflow.run_experiment("x", {"experiments": {"x": {"corpora": "emodb", "models": "svn"}}})
    program = (
        "import serflow, sys; serflow.load_results('results/experiments/mine'); print(*sys.modules)"
    )
    assert not {"keras", "snakemake"} & {*run_command(sys.executable, "-c", program).stdout.split()}


def test_the_config_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_config_reference.py"))
    assert generator["PATH"].read_text() == generator["format_reference"](), "run `make docs`"


def test_every_link_in_the_manual_resolves():
    pages = [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("*/README.md"),
        ROOT / "results/reference/README.md",
    ]
    links = [
        (page, *link.partition("#")[::2])
        for page in pages
        for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text())
    ]
    assert len(links) > 50
    for page, name, anchor in links:
        path = page.parent / name if name else page
        assert path.exists(), (page, name)
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
        ], (page, anchor)
