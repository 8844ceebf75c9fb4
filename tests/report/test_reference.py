"""The report and the docs of the committed records."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from serflow.config.loading import load_config
from serflow.package_data import CONFIG_DIRECTORY
from serflow.storage import read_csv

ROOT = Path(__file__).parents[2]
UPDATE_SCRIPT = runpy.run_path(str(ROOT / "docs/update.py"))


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("figures")
    command = [Path(sys.executable).with_name("serflow"), "run", "figures", "--cores", "2"]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return directory / "results/experiments/figures"


def test_the_rebuilt_scores_equal_the_committed_ones(report_directory):
    keys = ["corpus", "model", "protocol", "selection", "seed"]
    actual = read_csv(report_directory / "scores.csv").set_index(keys)
    expected = read_csv(ROOT / "results/reference/scores.csv").set_index(keys)
    assert len(actual) > 400
    expected = expected.loc[actual.index]
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_exact=True)


def test_every_numbered_file_exists_and_is_documented(report_directory):
    parts = load_config().list_parts("paper").values()
    paths = {
        Path(key).with_name(alias) for part in parts for key, alias in part.aliases.items() if alias
    }
    assert [path for path in paths if not (report_directory / f"{path}.tex").exists()] == []
    documented = re.findall(r"`(\w+_(?:fig|table)\d\w*)`", (ROOT / "docs/papers.md").read_text())
    assert len(documented) > 20
    assert {*documented} <= {path.name for path in paths}


def test_the_report_opens_with_a_verdict_on_every_claim(report_directory):
    page = (report_directory / "report.html").read_text()
    assert "reproduced" not in re.search("<h1>(.*)</h1>", page)[1].lower()
    assert re.search("<h2>(.*?)</h2>", page)[1] == "Verdicts"
    verdicts = read_csv(report_directory / "tables/verdicts.csv")
    assert len(verdicts) == len(read_csv(CONFIG_DIRECTORY / "claims.csv"))
    assert "Not tested" not in {*verdicts.verdict}
    # Our accuracies are 14 points or more below S-ResTCN's.
    assert (
        verdicts.verdict[verdicts.claim.str.startswith("The accuracies")].item() == "Not reproduced"
    )
    assert (report_directory / "tables/verdicts.md").read_text() in (
        ROOT / "docs/results.md"
    ).read_text()


def test_no_table_or_caption_has_a_config_identifier(report_directory):
    config = load_config()
    names = {*config.models, *config.corpora, *config.protocols, "best_on_test", "cross_corpus"}
    names -= {"best", "all", "speakers", "fixed", "general"}  # also English words
    for path in [*report_directory.glob("tables/*.md"), *report_directory.glob("figures/*.tex")]:
        text = re.sub(r"\\(label|includegraphics).*", "", path.read_text()).replace("\\_", "_")
        assert names & {*re.findall(r"\w+", text)} == set(), path.name


@pytest.mark.parametrize("path", UPDATE_SCRIPT["PAGES"], ids=lambda path: path.name)
def test_the_docs_are_current(path):
    assert UPDATE_SCRIPT["update_page"](path) == path.read_text(), "run python docs/update.py"
