import hashlib
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from serflow.config.loading import load_config
from serflow.corpora.audit import audit_folds
from serflow.corpora.corpus import Corpus
from serflow.corpora.grouping import merge_groupings
from serflow.corpora.splitters import base, compute_groups_digest, split_corpus
from serflow.errors import UserError
from serflow.registry import SPLITTERS
from serflow.storage.digests import compute_table_digest

RANDOM_PROTOCOLS = ["random5", "random10", "holdout", "split622"]
BY_SESSION = {"kind": "leave_one_group_out", "group_column": "session"}
BY_SPEAKER = {"kind": "group_k_fold", "group_column": "speaker", "fold_count": 3}
PREDEFINED = {"kind": "predefined", "path": "folds.csv"}


def build_corpus(seed=0, speaker_count=4, **changes):
    """400 clips of 300 possible recordings, so that many are exact copies."""
    recordings = np.random.default_rng(seed).integers(300, size=400)
    columns = {
        "id": [f"{number:03}" for number in range(400)],
        "audio": recordings,
        "copy_group": recordings,
        "speaker": recordings % speaker_count,
        "emotion": recordings // 100,
        "split": np.array(["train", "train", "test"])[recordings % 3],
    }
    index = pd.DataFrame(columns).assign(**changes).astype(str)
    return Corpus("own", "own", index, index)


def compute_folds_digest(corpus, names):
    protocols = load_config().protocols
    folds = (split_corpus(corpus, name, protocols[name], s) for name in names for s in range(3))
    assert {compute_groups_digest(corpus, protocols[name]) for name in names} == {""}
    return hashlib.sha256(" ".join(" ".join(f.ravel()) for f in folds).encode()).hexdigest()[:16]


@pytest.mark.parametrize(
    ("name", "folds_digest", "labels_digest"),
    [
        ("casia", "758816d1dba67bea", "d30e9a17d4681f1c"),
        ("emodb", "4b055e7e26ec9b4c", "25413c37a051c061"),
        ("ravdess", "ca6b506104b217f8", "9f113271b39cb781"),
        ("savee", "ceb73c8d5b8f62e3", "64d403c780fb5ce5"),
        ("synthetic", "3f0d2f80ca779740", "9d0436815646badf"),
    ],
)
def test_built_in_corpora_have_the_folds_of_version_0_1(
    directory, name, folds_digest, labels_digest
):
    corpus = directory.create_loader().load_expected(name)
    assert compute_folds_digest(corpus, ["speakers", *RANDOM_PROTOCOLS, "all"]) == folds_digest
    columns = ["id", "audio", "emotion", "speaker", "split"]
    assert compute_table_digest(corpus.index, columns) == labels_digest


@pytest.mark.parametrize(
    ("speaker_count", "expected"),
    [
        (2, "4a0c733d7b599300"),
        (3, "19d166c8d313d5ed"),
        (10, "dba1e8d64f38f855"),
        (23, "c1b9843553636191"),
    ],
)
def test_other_corpora_have_the_folds_of_version_0_1(speaker_count, expected):
    corpus = build_corpus(speaker_count, speaker_count)
    assert compute_folds_digest(corpus, ["speakers", *RANDOM_PROTOCOLS, "all", "fixed"]) == expected


@pytest.mark.parametrize(
    "protocol", [*RANDOM_PROTOCOLS, "speakers", "fixed", BY_SESSION, BY_SPEAKER]
)
@pytest.mark.parametrize("seed", range(2))
def test_near_copies_under_any_labels_are_never_in_two_partitions(directory, protocol, seed):
    rng = np.random.default_rng(seed + 100)
    groups, sessions = rng.integers(900, size=400), rng.integers(6, size=400)
    corpus = build_corpus(seed, 7, audio=range(400), copy_group=groups, session=sessions)
    folds = directory.split(corpus, protocol, seed)
    assert folds.dtype == "U10"
    for partitions in folds:
        clips = corpus.index.assign(partition=partitions)[partitions != "excluded"]
        assert clips.groupby("copy_group").partition.nunique().max() == 1
        assert clips.partition.nunique() == 3
    assert {*(folds == "test").sum(axis=0)} == ({1} if len(folds) > 1 else {0, 1})
    audit = audit_folds(corpus, folds)
    assert audit["shared_copies"] == 0
    assert (audit["excluded_clips"] == 0) == (protocol in RANDOM_PROTOCOLS)
    assert compute_groups_digest(corpus, directory.parse_protocol(protocol))


def test_leave_one_group_out_has_a_fold_per_group_and_excludes_missing_values(directory):
    sessions = [f"s{number % 25:02}" if number % 40 else "NA" for number in range(400)]
    corpus = build_corpus(audio=range(400), copy_group=range(400), session=sessions)
    folds = directory.split(corpus, BY_SESSION)
    tested = [{*corpus.index.session[partitions == "test"]} for partitions in folds]
    assert tested == [{f"s{number:02}"} for number in range(25)]
    assert audit_folds(corpus, folds)["excluded_clips"] == 10
    splitter = SPLITTERS.create_component(directory.parse_protocol(BY_SESSION))
    assert (splitter.resampling_column, splitter.separates_speakers) == ("session", False)


def test_group_k_fold_balances_classes_that_depend_on_the_group(directory):
    corpus = build_corpus(
        audio=range(400),
        copy_group=range(400),
        speaker=np.arange(400) % 20,
        emotion=np.arange(400) % 4,
    )
    results = [directory.split(corpus, BY_SPEAKER | {"fold_count": 5}, seed) for seed in (0, 0, 1)]
    for partitions in itertools.chain(*results):
        assert corpus.index.emotion[partitions == "test"].value_counts().tolist() == [20] * 4
    assert audit_folds(corpus, results[0])["shared_speakers"] == 0
    assert np.array_equal(results[0], results[1])
    assert not np.array_equal(results[0] == "test", results[2] == "test")


def test_groups_digest_follows_the_group_column_only(directory):
    config = directory.parse_protocol(BY_SESSION)
    changes = [(4, "a"), (4, "b"), (5, "a")]
    corpora = [build_corpus(session=np.arange(400) % count, note=note) for count, note in changes]
    first, other_note, other_sessions = (compute_groups_digest(c, config) for c in corpora)
    assert first == other_note != other_sessions


def test_predefined_folds_follow_the_file(directory):
    corpus = build_corpus(audio=range(400), copy_group=range(400))
    names = ["10", "2", "2.0", ""]
    directory.write_manifest("Fold;ID", [f"{names[n % 4]};{n:03}" for n in range(400)], "folds.csv")
    folds = directory.split(corpus, PREDEFINED)
    assert (folds == "test").tolist() == [
        [False, True, True, False] * 100,
        [True, False, False, False] * 100,
    ]
    digest = compute_groups_digest(corpus, directory.parse_protocol(PREDEFINED))
    Path("folds.csv").write_text(Path("folds.csv").read_text().replace("10;000", "2;000"))
    assert compute_groups_digest(corpus, directory.parse_protocol(PREDEFINED)) != digest


@pytest.mark.parametrize(
    ("last_rows", "message"),
    [
        ([], "found none for 399"),
        (["399,1", "400,1"], "has no clip 400"),
        (["399,1", "399,0"], "line 402: 399 has two folds, '1' and '0'"),
    ],
)
def test_predefined_folds_must_match_the_corpus(directory, last_rows, message):
    rows = [f"{number:03},{number % 2}" for number in range(399)]
    directory.write_manifest("id,fold", rows + last_rows, "folds.csv")
    with pytest.raises(UserError, match=message):
        directory.split(build_corpus(), PREDEFINED)


@pytest.mark.parametrize(
    ("changes", "protocol", "message"),
    [
        ({"speaker": ""}, "speakers", r"expected two speakers or more, found 0.*\[random5\]"),
        ({"split": ""}, "fixed", "expected a column split with train and test, found none"),
        (
            {"emotion": ["rare"] + ["common"] * 399},
            "random5",
            "need 5 recordings of 'rare', found 1",
        ),
        ({"emotion": lambda t: t.speaker}, "speakers", "class '0' has no training clips in fold 0"),
        ({"Session": "1"}, BY_SESSION, "unknown group_column 'session'; did you mean 'Session'"),
        ({"session": "1"}, BY_SESSION, "expected 2 values of session or more, found 1"),
        ({"session": ["01", "1"] * 200}, BY_SESSION, "each session, found '01' and '1'"),
        ({}, BY_SPEAKER | {"fold_count": 5}, "expected 5 values of speaker or more, found 4"),
        ({"start": 0, "path": "one.wav"}, "holdout", "found 1.*split_recordings: true"),
    ],
)
def test_inapplicable_protocols_are_rejected(directory, changes, protocol, message):
    with pytest.raises(UserError, match=message):
        directory.split(build_corpus(**changes), protocol)


def test_too_many_folds_are_rejected(directory, monkeypatch):
    monkeypatch.setattr(base, "MAX_ASSIGNMENT_COUNT", 1000)
    with pytest.raises(UserError, match="at most 1,000 folds × clips, found 400 × 400"):
        directory.split(build_corpus(session=range(400)), BY_SESSION)


def test_audit_counts_a_known_overlap():
    index = pd.DataFrame(
        [
            ("a", "ann", "a", "1.wav"),
            ("b", "ann", "b", "1.wav"),
            ("c", "ann", "a", "2.wav"),
            ("d", "bob", "d", "3.wav"),
            ("e", "bob", "d", "3.wav"),
            ("f", "", "f", "4.wav"),
            ("g", "", "g", "5.wav"),
        ],
        columns=["id", "speaker", "copy_group", "path"],
    ).assign(start=0.0)
    folds = np.array([["reserve", "test", "test", "test", "excluded", "test", "train"]])
    assert audit_folds(Corpus("own", "own", index, index), folds) == {
        "test_clips": 4,
        "shared_speakers": 1,
        "test_clips_with_shared_speaker": 2,
        "shared_copies": 1,
        "shared_recordings": 1,
        "excluded_clips": 1,
        "clips_without_speaker": 2,
        "copies": 2,
    }


@pytest.mark.parametrize("seed", range(5))
def test_merge_groupings_equals_connected_components(seed):
    from scipy.sparse.csgraph import connected_components

    first, second = np.random.default_rng(seed).integers(150, size=(2, 200))
    _, labels = connected_components((first == first[:, None]) | (second == second[:, None]))
    expected = [np.flatnonzero(labels == label)[0] for label in labels]
    assert merge_groupings(first, second).tolist() == expected
