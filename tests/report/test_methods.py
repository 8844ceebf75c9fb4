import re

from serflow.report.labels import Labels
from serflow.report.methods import format_methods, list_citations


def format_text(context):
    return "\n".join(format_methods(context, Labels(context)))


def test_the_text_has_no_identifiers_or_python_values(make_context):
    models = ["gmtcnet", "levels1", "gmtcnet_fast", "timnet", "srestcn", "tcn", "mfez_svm", "best"]
    text = format_text(make_context(models=models, protocols=["split622", "speakers"]))
    assert re.findall(r"[_{}\[\]]|True|None|gmtcnet|split622| \.", text) == []
    assert text.count("The model “") == len(models)


def test_the_optimizer_is_the_one_that_was_used(make_context):
    assert "Muon" not in format_text(make_context())
    text = format_text(make_context(models=["gmtcnet_fast"]))
    assert "Muon (learning rate 0.02) for the hidden kernels and Adam (learning rate 0.003" in text


def test_a_variant_refers_to_a_model_only_if_the_remainder_is_equal(make_context):
    models = {"short": {"extends": "gmtcnet", "training": {"epochs": 20}}}
    context = make_context({"models": models}, models=["gmtcnet", "levels1", "short"])
    variant, short = format_methods(context, Labels(context))[3:5]
    assert variant.endswith("otherwise the same as “GM-TCNet”.")
    assert "20 epochs" in short


def test_search_weighting_loss_and_normalization_are_stated(make_context, tmp_path):
    (tmp_path / "focal.py").write_text("def compute_loss(labels, logits): ...\n")
    training = {"class_weight": "balanced", "loss": {"file": str(tmp_path / "focal.py")}}
    model = {"extends": "gmtcnet", "speaker_normalization": True, "training": training}
    model["search"] = {"training.learning_rate": [0.01, 0.001], "network.channels": [8, 16]}
    text = format_text(make_context({"models": {"mine": model}}, models=["mine"]))
    assert "chose learning rate from 0.01 and 0.001; channels from 8 and 16" in text
    assert "trained on a custom loss (compute_loss in focal.py)" in text
    assert "same total weight" in text
    assert "the scores are transductive" in text


def test_each_corpus_and_model_is_cited_once(make_context):
    context = make_context(corpora=["a", "b"], models=["gmtcnet", "levels1", "timnet", "best"])
    keys = [re.match(r"@\w+\{([^,]+)", entry)[1] for entry in list_citations(context)]
    assert keys[:2] == ["a", "b"]
    assert [sum(name in key for key in keys) for name in ("gmtcnet", "timnet", "whisper")] == [
        1
    ] * 3
