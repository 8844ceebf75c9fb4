import shutil
from pathlib import Path

import pytest

from serflow.errors import UserError


def write_files(directory, names):
    for name in names:
        directory.write_clip(f"corpus/{name}.wav")
    return "corpus"


def test_emotion_directories_in_a_directory_or_zip_file(directory):
    write_files(directory, ["outer/Sad/1", "outer/sad/2", "outer/Ärger/1"])
    for source in ("corpus", shutil.make_archive("corpus", "zip", "corpus")):
        index = directory.load(source).index
        assert dict(zip(index.id, index.emotion, strict=True)) == {
            "Sad/1.wav": "sad",
            "sad/2.wav": "sad",
            "Ärger/1.wav": "ärger",
        }


@pytest.mark.parametrize("names", [["0", "1"], ["ruhig", "wütend"], ["hot_anger", "cold_anger"]])
def test_other_class_names_are_accepted(directory, names):
    source = write_files(directory, [f"{name}/1" for name in names])
    assert directory.load(source).classes == sorted(names)


def test_partition_directories_above_the_emotions_are_the_split(directory):
    source = write_files(directory, ["Train/sad/1", "Train/happy/1", "dev/sad/1"])
    assert directory.load(source).index.split.tolist() == ["train", "train", "validation"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["sad/ann/1", "happy/bob/1"], "directly inside"),
        (["1", "2"], "directly inside"),
        (["sad/1", "happy/1", "3"], "directly inside"),
        (["train/1", "test/1"], "look like partitions"),
        (["Actor_01/1", "Actor_02/1"], "look like speakers"),
        (["03/1", "08/1"], "look like speakers"),
        (["ann/sad1", "ann/angry1", "bob/sad1", "bob/angry1"], "look like speakers"),
        (
            ["OAF_Sad/1", "YAF_sad/1", "OAF_angry/1", "YAF_angry/1"],
            "speakers and emotions together",
        ),
    ],
)
def test_directories_that_are_not_emotions_are_rejected(directory, names, message):
    with pytest.raises(UserError, match=f"{message}.*pattern"):
        directory.load(write_files(directory, names))


@pytest.mark.parametrize("has_file_per_split", [False, True])
def test_metadata_files_give_the_classes_of_partition_directories(directory, has_file_per_split):
    write_files(directory, ["train/a", "train/b", "test/a", "test/unlisted"])
    if has_file_per_split:
        directory.write_manifest(
            "file_name,label", ["a.wav,sad", "b.wav,angry"], "corpus/train/metadata.csv"
        )
        Path("corpus/test/metadata.jsonl").write_text('{"file_name": "a.wav", "label": "sad"}')
    else:
        rows = ["train/a.wav,sad", "train/b.wav,angry", "test/a.wav,sad"]
        directory.write_manifest("file_name,label", rows, "corpus/metadata.csv")
    corpus = directory.load("corpus")
    assert corpus.index[["id", "emotion", "split"]].to_numpy().tolist() == [
        ["test/a.wav", "sad", "test"],
        ["train/a.wav", "sad", "train"],
        ["train/b.wav", "angry", "train"],
    ]
    assert corpus.excluded.id.tolist() == ["test/unlisted.wav"]


@pytest.mark.parametrize(
    ("pattern", "template"),
    [
        ("{emotion}/{speaker}_*.wav", "{emotion}/{speaker}_take_1"),
        ("{speaker}_*_{emotion}.WAV", "any/depth/{speaker}_a_b_{emotion}"),
        ("{speaker:2}???{emotion}.*", "{speaker}a01{emotion}"),
        ("{speaker}/**/{speaker} ({emotion}).wav", "{speaker}/x/y/{speaker} ({emotion})"),
    ],
)
def test_pattern_reads_labels_from_paths(directory, pattern, template):
    names = [template.format(speaker=s, emotion=e) for s, e in [("03", "Angry"), ("08", "sad")]]
    corpus = directory.load(write_files(directory, [*names, "x"]), pattern=pattern)
    assert corpus.index[["speaker", "emotion"]].to_numpy().tolist() == [
        ["03", "angry"],
        ["08", "sad"],
    ]
    assert corpus.excluded.to_numpy().tolist() == [["x.wav", "does not match the pattern"]]


def test_pattern_has_other_fields_and_must_match(directory):
    source = write_files(directory, ["Train/1_sad", "test/2_angry"])
    index = directory.load(source, pattern="{split}/{session}_{emotion}.wav").index
    assert index[["split", "session"]].to_numpy().tolist() == [["train", "1"], ["test", "2"]]
    with pytest.raises(UserError, match=r"match the pattern '\{emotion\}\.mp3', found Train/1_sad"):
        directory.load(source, pattern="{emotion}.mp3")
    with pytest.raises(UserError, match=r"expected a pattern with \{emotion\}"):
        directory.load(source, pattern="{label}/*")
