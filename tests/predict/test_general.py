"""The models that the package contains. EMO-DB is their training data, so it gives no score."""

import re

import agreement
import onnxruntime
from helpers import EMODB, ROOT, SERFLOW, needs_emodb, run_command

from serflow import audio
from serflow.config.loading import load_config
from serflow.pipeline.plan import Plan
from serflow.predict import Recognizer
from serflow.predict.model import BUILT_IN_MODELS, read_card
from serflow.storage.specs import Run


def test_the_default_model_is_the_fit_of_the_default_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan, path = Plan(load_config()), BUILT_IN_MODELS["general"]
    plan.loader.load = plan.loader.load_expected
    metadata = onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map
    expected = plan.build_run_spec(Run("general_pool", "general", "all", 0))
    assert metadata["spec_digest"] == expected.compute_digest()
    assert plan.config.corpora["general_pool"].pool == ["emodb", "cremad", "banglaser"]
    assert path.stat().st_size <= 25_000_000


def test_the_docs_have_the_scores_of_the_card():
    card, docs = run_command(SERFLOW, "card").stdout, (ROOT / "docs/predict.md").read_text()
    assert (ROOT / "config/general_notes.txt").read_text() in card
    assert "calibrated on held-out corpora" in card
    scores = re.findall(r"On (\S+), .*UAR (\S+)% (\(.*?\))", card)
    assert len(scores) == 7
    for corpus, uar, interval in scores:
        [error] = re.findall(rf"(\S+) on {corpus}", card.partition("calibration error")[2])
        assert re.search(
            rf"\| {corpus} \|.*\| {re.escape(f'{uar} {interval}')} \|.* {error} \|", docs
        )


def test_the_emodb_model_stays_available():
    assert "535 clips of EMO-DB" in read_card("emodb")


@needs_emodb
def test_the_emotion_agrees_across_formats_levels_and_noise():
    percentages = agreement.measure_agreement(Recognizer(), audio.find_audio_files(EMODB)[::54])
    assert percentages.min() >= 80
    assert percentages.mean() >= 95
