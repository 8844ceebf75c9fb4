"""The content of single report items."""

import base64
import io

import numpy as np
import pytest
import soundfile
from matplotlib.text import Text
from sklearn import metrics as oracle

from serflow.errors import UserError
from serflow.registry import REPORT_ITEMS
from serflow.report.files import format_caption
from serflow.report.results import ExperimentResults
from serflow.report.style import EMOTION_STYLES, assign_emotion_styles, use_style
from serflow.storage.provenance import ExtractionCost, SearchResult, TrialResult


def build_items(context, kind):
    with use_style():
        items = REPORT_ITEMS.load(kind)().build_items(ExperimentResults(context, "mine"))
        return {f"{item.directory_name}/{item.name}": item for item in items}


def get_columns(item):
    return {heading.strip(): list(cells) for heading, cells in item.content.columns}


def get_figure_text(item):
    return "\n".join(text.get_text() for text in item.content.findobj(Text))


def select_clean_rows(context, query="model == model"):
    return context.records.predictions.query(
        f"selection != 'best_on_test' and condition == '' and {query}"
    )


def test_the_default_table_is_models_by_corpora_with_the_best_in_bold(make_context):
    context = make_context(corpora=["x", "x_low", "x_high"], models=["gmtcnet", "timnet"])
    item = build_items(context, "scores")["tables/scores"]
    columns = get_columns(item)
    assert list(columns) == ["Model", "x", "x_low", "x_high"]
    assert columns.pop("Model") == ["GM-TCNet", "TIM-Net"]
    for corpus, cells in columns.items():
        groups = select_clean_rows(context, f"corpus == '{corpus}'").groupby("model")
        expected = [100 * oracle.balanced_accuracy_score(x.emotion, x.predicted) for _, x in groups]
        assert [float(cell.text) for cell in cells] == pytest.approx(expected, abs=0.051)
        assert [cell.is_bold for cell in cells] == [value == max(expected) for value in expected]
    assert "Protocol: Random hold-out‡." in format_caption(item.caption, item.content)


@pytest.mark.parametrize(("metric", "label"), [("war", "WAR"), ("macro_f1", "Macro F1")])
def test_the_metric_leads_the_table_and_the_comparison(make_context, metric, label):
    context = make_context(models=["gmtcnet", "timnet"], metric=metric)
    scores = build_items(context, "scores")["tables/scores"]
    assert list(get_columns(scores))[1] == label
    comparison = build_items(context, "comparison")["tables/comparison"]
    assert comparison.caption.startswith(f"Difference in {label} from GM-TCNet")
    expected = scores.content.data[metric].diff().iloc[1]
    assert comparison.content.data.difference[0] == pytest.approx(expected)


def test_transductive_models_and_best_on_test_are_never_in_bold(make_context):
    models = {"adapted": {"extends": "gmtcnet", "speaker_normalization": True}}
    names = ["gmtcnet", "timnet", "adapted"]
    context = make_context(
        {"models": models}, models=names, protocols=["random5"], best_on_test=True
    )
    table = build_items(context, "scores")["tables/scores"].content
    assert table.data.loc[table.data.uar.idxmax(), "model"] == "adapted"
    assert [row[:2] for row in table.rows if row[2].is_bold] == [("TIM-Net", "last")]
    leaderboard = build_items(context, "leaderboard")
    expected = ["TIM-Net", "GM-TCNet", "adapted (transductive)"]
    assert get_columns(leaderboard["tables/leaderboard_random5"])["Model"] == expected
    assert "adapted (transductive)" in get_figure_text(leaderboard["figures/leaderboard_random5"])


@pytest.mark.parametrize(
    "kind", ["scores", "comparison", "confusion", "classes", "calibration", "errors"]
)
def test_shared_speakers_are_measured_and_stated_with_every_score(make_context, kind):
    """The corpus's own split has all speakers in both partitions."""
    for protocol, is_shared in ("fixed", True), ("speakers", False):
        context = make_context(models=["gmtcnet", "timnet"], protocols=[protocol])
        for path, item in build_items(context, kind).items():
            is_table = path.startswith("tables")
            text = format_caption(item.caption, item.content) if is_table else get_figure_text(item)
            assert ("Test speakers also occur in training" in text) == is_shared, path


def test_marks_apply_to_single_corpora(make_context):
    context = make_context(
        {"developed_on": {"gmtcnet": ["b"]}}, corpora=["a", "b"], protocols=["fixed"]
    )
    context.audits.loc[context.audits.corpus == "b", "shared_speakers"] = 0
    item = build_items(context, "scores")["tables/scores"]
    assert [cell.text[-1] for cell in item.content.rows[0][1:]] == ["‡", "†"]
    assert item.content.constants["Protocol"] == "Fixed split"


def test_an_ablations_axis_is_the_setting_that_its_models_vary(make_context):
    rates = {"fast": 0.1, "slow": 0.0001}
    models = {k: {"extends": "gmtcnet", "training": {"learning_rate": v}} for k, v in rates.items()}
    context = make_context({"models": models}, models=["fast", "gmtcnet", "slow"], seeds=[0, 1])
    items = build_items(context, "scores")
    [ax], data = items["figures/scores"].content.axes, items["tables/scores"].content.data
    assert ax.get_xlabel() == "Learning rate"
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.0001", "0.001", "0.1"]
    np.testing.assert_allclose(ax.get_legend_handles_labels()[0][0].get_ydata(), data.uar[::-1])
    bars, curve = build_items(context, "variance")["figures/variance"].content.axes
    np.testing.assert_allclose([bar.get_height() for bar in bars.patches], data.uar)
    np.testing.assert_allclose(curve.lines[0].get_ydata(), data.uar_sd[::-1] ** 2)


def test_groups_are_scored_by_a_manifest_column(make_context):
    context = make_context(protocols=["random5"], group_by=["gender"])
    data = build_items(context, "groups")["tables/groups_gender"].content.data.set_index("group")
    rows = select_clean_rows(context, "speaker == '00'")
    assert data.uar["male"] == pytest.approx(
        100 * oracle.balanced_accuracy_score(rows.emotion, rows.predicted)
    )
    assert data.uar_low["male"] < data.uar["male"] < data.uar_high["male"]
    assert data.clips.to_dict() == {"female": 60, "male": 30}
    with pytest.raises(UserError, match="group_by: unknown column 'gendre'; did you mean 'gender'"):
        build_items(make_context(group_by=["gendre"]), "groups")


def test_conditions_have_their_own_item_and_change_no_other(make_context):
    context = make_context(protocols=["random5"], test_conditions=["noise_10db", "telephone"])
    item = build_items(context, "conditions")["tables/conditions"]
    assert get_columns(item)["Condition"][:2] == ["Clean", "Noise, 10 dB SNR"]
    rows = context.records.predictions.query("selection == 'last'").groupby("condition")
    expected = [100 * oracle.balanced_accuracy_score(x.emotion, x.predicted) for _, x in rows]
    np.testing.assert_allclose(item.content.data.uar, expected)
    assert build_items(context, "scores")[
        "tables/scores"
    ].content.data.uar.tolist() == pytest.approx(expected[:1])
    assert build_items(make_context(), "conditions") == {}


def test_the_search_gives_each_folds_choice_and_each_trial(make_context):
    trials = [
        TrialResult(settings={"network.c": c}, score=score)
        for c, score in ((1, 50), (10, 61.25), (100, None))
    ]
    search = SearchResult(metric="uar", trials=trials, chosen=1)
    items = build_items(
        make_context(protocols=["speakers"], provenance={"search": search}), "search"
    )
    chosen, means = get_columns(items["tables/search"]), get_columns(items["tables/search_trials"])
    assert (chosen["Fold"], chosen["Settings"]) == (["0", "1", "2"], ["C 10"] * 3)
    assert [cell.text for cell in means["Validation score"]] == ["50.0", "61.3", "–"]
    assert [cell.text for cell in means["Times chosen"]] == ["0", "3", "0"]
    assert build_items(make_context(), "search") == {}


def test_errors_are_the_most_confident_and_have_paths_but_no_audio(make_context):
    context = make_context(protocols=["random5"])
    table = build_items(context, "errors")["tables/errors_gmtcnet_random5"].content
    errors = select_clean_rows(context, "emotion != predicted")
    expected = errors.id[errors.filter(like="p_").max(axis=1).nlargest(10).index]
    assert dict(table.columns)["Clip"] == [f"/corpora/calls/{name}.wav" for name in expected]
    assert table.audio_urls == []


def test_audio_is_embedded_on_request(make_context, tmp_path):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, 8000)
    soundfile.write(tmp_path / "call.wav", samples, 8000)
    context = make_context(embed_audio=True)
    context.corpora["calls"].index[["path", "start", "end"]] = str(tmp_path / "call.wav"), 0.25, 0.5
    table = build_items(context, "errors")["tables/errors_gmtcnet_holdout"].content
    actual, _ = soundfile.read(io.BytesIO(base64.b64decode(table.audio_urls[0].partition(",")[2])))
    np.testing.assert_allclose(actual, samples[2000:4000], atol=1e-4)
    assert dict(table.columns)["Clip"][0].endswith("call.wav at 0.25 s")


def test_trainable_and_total_parameters_are_named(make_context):
    provenance = {
        "parameters": 4612,
        "extraction": ExtractionCost(cpu_seconds=1, parameters=8_208_384),
    }
    context = make_context(corpora=["mean"], provenance=provenance)
    cost = get_columns(build_items(context, "cost")["tables/cost"])
    assert (cost["Trainable parameters"][0].text, cost["Total parameters"][0].text) == (
        "4,612",
        "8,212,996",
    )
    item = build_items(context, "leaderboard")["tables/leaderboard_holdout"]
    assert get_columns(item)["Total parameters"][0].text == "8,212,996"
    assert list(item.content.data) == ["model", "mean (corpus)", "mean", "parameters", "seconds"]


def test_the_confusion_matrix_equals_scikit_learn_and_names_its_model(make_context):
    context = make_context(protocols=["speakers"])
    [ax] = build_items(context, "confusion")["figures/confusion_gmtcnet_speakers"].content.axes
    rows = select_clean_rows(context)
    expected = 100 * oracle.confusion_matrix(rows.emotion, rows.predicted, normalize="true")
    np.testing.assert_allclose(ax.collections[0].get_array(), expected)
    assert ax.get_title() == "GM-TCNet on calls, Unseen speakers"


@pytest.mark.parametrize(
    ("models", "expected"),
    [(["gmtcnet"], [90.63, 91.04]), (["raw128", "gmtcnet"], [86.46, 89.60]), (["raw128"], [86.46])],
)
def test_published_values_come_from_the_matching_table(make_context, models, expected):
    """For SAVEE's hold-out, GM-TCNet's Tables 3 and 8 disagree."""
    context = make_context(corpora=["savee"], models=models)
    assert (
        build_items(context, "published")["tables/published"].content.data.paper.tolist()
        == expected
    )


def test_emotions_differ_by_marker_and_by_color():
    styles = assign_emotion_styles([*list(EMOTION_STYLES)[2:], "contempt", "excited"]).values()
    assert len({style.color for style in styles}) == len({style.marker for style in styles}) == 9
