"""Reports of constructed records: real provenance and corpus types, and simulated predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from serflow.config.loading import load_config
from serflow.corpora.audit import audit_folds
from serflow.corpora.corpus import Corpus
from serflow.corpora.splitters import split_corpus
from serflow.report.context import ReportContext
from serflow.storage.records import Records, concat_tables, read_reference_provenances
from serflow.storage.specs import list_runs

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "results/reference"
EMOTIONS = ["angry", "happy", "sad"]
CLIP_COUNT = 90


def build_corpus(name, config, emotions):
    numbers = np.arange(CLIP_COUNT)
    index = pd.DataFrame({"id": [f"clip{number:02}" for number in numbers]})
    index = index.assign(
        path=f"/corpora/{name}/" + index.id + ".wav",
        emotion=np.array(emotions)[numbers // 3 % len(emotions)],
        speaker=[f"0{number % 3}" for number in numbers],
        duration=2.0,
        rate=16_000,
        split=np.where(numbers < 60, "train", "test"),
        audio=name + index.id,
        copy_group=index.id,
        gender=np.where(numbers % 3, "female", "male"),
    )
    excluded = pd.DataFrame({"id": ["silent.wav"], "reason": ["all samples are zero"]})
    display_name = config.corpora[name].display_name or name
    return Corpus(
        name, display_name, index, index, excluded, citation=f"@misc{{{name}, year=2020}}"
    )


def simulate_predictions(clips, classes, skill, rng):
    logits = rng.normal(size=(len(clips), len(classes)))
    logits += skill * (clips.emotion.to_numpy()[:, None] == classes)
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    table = clips[["id", "speaker", "emotion"]].assign(predicted=classes[logits.argmax(1)])
    return table.join(pd.DataFrame(probabilities, table.index, classes).add_prefix("p_"))


@pytest.fixture(scope="session")
def make_context():
    """Return a function from an experiment's keys to the context of its report.

    Later models score higher, and test conditions lower.
    """
    template = next(
        x for x in read_reference_provenances(REFERENCE_DIRECTORY) if x.model == "gmtcnet"
    )

    def build_context(sections=None, emotions=EMOTIONS, provenance=None, **experiment):
        experiment = {
            "corpora": ["calls"],
            "models": ["gmtcnet"],
            "protocols": ["holdout"],
        } | experiment
        sections = {"corpora": {name: {"path": "."} for name in experiment["corpora"]}} | (
            sections or {}
        )
        config = load_config(sections | {"experiments": {"mine": experiment}})
        part, rng = config.experiments["mine"], np.random.default_rng(0)
        corpora = {name: build_corpus(name, config, emotions) for name in part.corpora}
        fits, predictions, curves, audits = [], [], [], {}
        for run in list_runs(part):
            corpus, model = corpora[run.corpus], config.models[run.model]
            folds = split_corpus(corpus, run.protocol, config.protocols[run.protocol], run.seed)
            audits[run.corpus, run.protocol, run.seed] = audit_folds(corpus, folds)
            features = {"settings": config.features[model.features]}
            features = template.settings.features.model_copy(update=features)
            spec = {"name": run.model, "model": model, "features": features}
            for fold, partitions in enumerate(folds):
                key = run._asdict() | {"fold": fold}
                fields = {
                    "folds": len(folds),
                    "settings": template.settings.model_copy(update=spec),
                }
                fit = template.model_copy(update=key | fields | (provenance or {}))
                fits.append(dict(fit) | {"provenance": fit})
                skill = 1 + part.models.index(run.model)
                cases = [(model.selection, "", skill), ("best_on_test", "", skill + 1)]
                cases += [(model.selection, condition, 0) for condition in part.test_conditions]
                clips, classes = corpus.index[partitions == "test"], np.array(corpus.classes)
                for selection, condition, case_skill in cases:
                    table = simulate_predictions(clips, classes, case_skill, rng)
                    predictions.append(
                        table.assign(**key, selection=selection, condition=condition)
                    )
                curve = {
                    "epoch": [1, 2, 3],
                    "train_loss": [2, 1, 0.5],
                    "train_accuracy": [0.3, 0.6, 0.9],
                }
                curves.append(pd.DataFrame(curve).assign(**key))
        records = Records(pd.DataFrame(fits), concat_tables(predictions), concat_tables(curves))
        audit_table = pd.DataFrame.from_dict(audits, orient="index")
        audit_table = audit_table.reset_index(names=["corpus", "protocol", "seed"])
        return ReportContext(
            "mine", "Mine", config, {"mine": part}, records, corpora, audit_table, {}, {}, []
        )

    return build_context
