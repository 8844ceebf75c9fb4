"""The files of a whole report."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from serflow.errors import UserError
from serflow.report.timeline import plot_timelines
from serflow.report.writing import write_report
from serflow.storage import read_csv

HOSTILE_NAME = r"<b>A&B</b> 50% \x $y_1$"


@pytest.fixture(scope="module")
def report_directory(make_context, tmp_path_factory):
    """The default items, for three models on two corpora."""
    directory = tmp_path_factory.mktemp("report")
    models = {"mine": {"extends": "mfez_svm", "display_name": HOSTILE_NAME}}
    context = make_context(
        {"models": models},
        corpora=["calls", "shows"],
        models=["gmtcnet_fast", "srestcn", "mine"],
        protocols=["speakers"],
        seeds=[0, 1],
        group_by=["gender"],
        test_conditions=["telephone"],
    )
    write_report(context, directory, process_count=1)
    return directory


def test_a_two_column_article_includes_every_table_and_figure_unedited(report_directory):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    paths = sorted(path.relative_to(report_directory) for path in report_directory.glob("*/*.tex"))
    body = "".join(f"\\input{{{path}}}\\clearpage\n" for path in paths)
    (report_directory / "article.tex").write_text(
        "\\documentclass[twocolumn]{article}\\usepackage{booktabs,graphicx}\n"
        f"\\begin{{document}}\n{body}\\end{{document}}\n"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "article.tex"]
    log = subprocess.run(command, cwd=report_directory, capture_output=True, check=True).stdout
    assert re.findall(rb"Overfull.*|Float too large.*", log) == []
    labels = re.findall(r"\\newlabel\{(.*?)\}", (report_directory / "article.aux").read_text())
    assert {"tab:scores", "fig:scores", "tab:comparison", "tab:audit"} <= {*labels}
    assert len({*labels}) == len(paths)
    assert (report_directory / "tables/scores.tex").read_text().startswith(r"\begin{table}")


def test_no_figure_is_cut_off_at_its_edges(report_directory):
    for path in report_directory.glob("figures/*.png"):
        with Image.open(path) as image:
            pixels = np.asarray(image.convert("L"))
        assert min(pixels[[0, -1]].min(), pixels[:, [0, -1]].min()) == 255, path.name


def test_the_csv_files_have_the_released_and_the_new_columns(report_directory):
    predictions = read_csv(report_directory / "predictions.csv")
    assert list(predictions) == [
        *("corpus", "model", "protocol", "selection", "seed", "fold", "id", "speaker", "emotion"),
        *("predicted", "condition", "path", "gender", "p_angry", "p_happy", "p_sad"),
    ]
    assert {*predictions.selection} == {"last", "validation"}
    assert (
        predictions.path == "/corpora/" + predictions.corpus + "/" + predictions.id + ".wav"
    ).all()
    assert ((predictions.gender == "male") == (predictions.speaker == "00")).all()
    keys = ["corpus", "model", "seed", "condition"]
    is_correct = predictions.emotion == predictions.predicted
    expected = 100 * is_correct.groupby([predictions[key] for key in keys]).mean()
    scores = read_csv(report_directory / "scores.csv").set_index(keys).sort_index()
    pd.testing.assert_series_equal(scores.war, expected, check_names=False, rtol=1e-5)
    assert {*scores.index.get_level_values("condition")} == {"clean", "telephone"}
    assert not scores.speakers_shared.any()


def test_the_page_links_resolve_and_names_stay_text(report_directory):
    page = (report_directory / "report.html").read_text()
    links = {*re.findall(r'href="#(.*?)"', page)}
    assert {"audit", "methods", "references"} <= links <= {*re.findall(r' id="(.*?)"', page)}
    assert "<b>" not in page
    assert "&lt;b&gt;A&amp;B" in page
    assert "<audio" not in page
    assert (
        page.index('id="tables/scores"') < page.index("<details>") < page.index('id="tables/cost"')
    )
    assert "all samples are zero" in page
    assert "@misc{calls" in (report_directory / "references.bib").read_text()


def test_the_audit_counts_shared_speakers(make_context, tmp_path):
    write_report(make_context(protocols=["speakers", "fixed"], show=[]), tmp_path, 1)
    lines = (tmp_path / "tables/audit.md").read_text().splitlines()
    assert lines[0] == "| Protocol | Test clips | Shared speakers | Test clips of shared speakers |"
    assert lines[2:4] == ["| Fixed split‡ | 30 | 3 | 30 |", "| Unseen speakers | 90 | 0 | 0 |"]
    assert "There are no shared copies, shared recordings" in lines[-1]
    assert read_csv(tmp_path / "scores.csv").speakers_shared.tolist() == [False, True]


def test_parts_are_prefixed_and_the_first_keeps_a_shared_alias(make_context, tmp_path):
    context = make_context(show=["cost"], aliases={"tables/cost": "table1"})
    part = context.parts["mine"]
    parts = {"one": part, "two": part.model_copy(update={"display_names": {"gmtcnet": "Renamed"}})}
    write_report(replace(context, parts=parts), tmp_path, process_count=2)
    tables = {path.stem: path.read_text() for path in tmp_path.glob("tables/*.md")}
    assert (
        tables["table1"] == tables["one_cost"] == tables["two_cost"].replace("Renamed", "GM-TCNet")
    )
    assert "Renamed" in tables["two_cost"]
    assert len(read_csv(tmp_path / "scores.csv")) == 1


def test_a_report_of_final_models_alone_has_their_cost(make_context, tmp_path):
    write_report(make_context(protocols=["all"]), tmp_path, 1)
    assert read_csv(tmp_path / "tables/cost.csv").fits.tolist() == [1]
    assert (
        len(read_csv(tmp_path / "scores.csv")) == len(read_csv(tmp_path / "predictions.csv")) == 0
    )


def test_a_timeline_has_each_emotions_color_and_a_limit(tmp_path):
    timeline = pd.DataFrame({"path": "a.wav", "end": [3, 6], "p_angry": [1, 0], "p_sad": [0, 1]})
    plot_timelines([timeline], tmp_path / "timeline.png")
    with Image.open(tmp_path / "timeline.png") as image:
        left, right = (
            image.getpixel((x * image.width // 4, image.height // 2))[:3] for x in (1, 3)
        )
    assert (left, right) == ((0xCC, 0x33, 0x11), (0x11, 0x33, 0x88))
    with pytest.raises(UserError, match="expected at most 20 recordings, found 21"):
        plot_timelines([timeline] * 21, tmp_path / "timeline.png")
