import numpy as np
import pandas as pd
import pytest

from serflow.config.loading import load_config
from serflow.evaluation.metrics import create_scorer

CLASSES = np.array(["angry", "happy", "sad"])


@pytest.fixture(scope="session")
def default_config():
    return load_config()


@pytest.fixture
def make_predictions():
    """One run on 300 clips of unbalanced classes, with tied probabilities."""

    def build_table(seed=0, skill=1.0, clip_count=300, **columns):
        labels = np.random.default_rng(0).choice(3, clip_count, p=[0.6, 0.3, 0.1])
        noise = np.random.default_rng([seed, int(10 * skill)]).normal(size=(clip_count, 3))
        scores = (noise + skill * np.eye(3)[labels]).round(1)
        run = {"corpus": "c", "model": "m", "protocol": "random5", "selection": "last"}
        clips = {"seed": seed, "id": range(clip_count), "speaker": np.arange(clip_count) % 6}
        classes = {"emotion": CLASSES[labels], "predicted": CLASSES[scores.argmax(1)]}
        table = pd.DataFrame(run | clips | classes | columns)
        return table.join(pd.DataFrame(scores, columns=CLASSES).add_prefix("p_"))

    return build_table


@pytest.fixture
def make_scorer(default_config):
    return lambda *tables: create_scorer(pd.concat(tables), default_config, {})
