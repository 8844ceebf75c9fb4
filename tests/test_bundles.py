import json
import zipfile

import numpy as np
import pytest
from helpers import ROOT

from serflow.errors import UserError
from serflow.storage.bundles import Bundle


class PicklePayload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def write_changed_bundle(path, model, change_card):
    with zipfile.ZipFile(ROOT / "tests/fixtures/released_results.zip") as archive:
        arrays = dict(
            np.load(archive.open(f"results/fits/near/{model}/holdout/seed0/fold0/model.npz"))
        )
    change_card(card := json.loads(str(arrays["card"])))
    np.savez(path, **arrays | {"card": json.dumps(card)})
    return path


def test_a_pickle_in_a_bundle_is_not_run(tmp_path):
    np.savez(tmp_path / "m.npz", card=np.array(PicklePayload(tmp_path / "ran"), dtype=object))
    with pytest.raises(UserError, match="expected a model bundle"):
        Bundle.load(tmp_path / "m.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change_card", "message"),
    [
        (lambda card: card.update(format=99), "its format is 99"),
        (lambda card: card.update(seconds=1e6), "seconds: .* 600"),
        (lambda card: card["spec"]["features"].update(clip_seconds=1e6), "clip_seconds: .* 600"),
    ],
)
def test_invalid_metadata_is_named(tmp_path, change_card, message):
    with pytest.raises(UserError, match=message):
        Bundle.load(write_changed_bundle(tmp_path / "m.npz", "gated", change_card))


@pytest.mark.parametrize(("selection", "expected_version"), [("last", 1), ("validation", 0)])
def test_an_svm_that_inherited_training_loads_and_is_stale_if_it_lost_clips(
    tmp_path, selection, expected_version
):
    def add_training(card):
        card["spec"]["model"]["training"] = {"epochs": 300, "selection": selection}

    spec = Bundle.load(
        write_changed_bundle(tmp_path / "m.npz", "mfez_svm", add_training)
    ).metadata.spec
    assert (spec.model.training, spec.version) == (None, expected_version)
