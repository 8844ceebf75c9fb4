import io
import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from serflow.audio import read_audio
from serflow.audio.encoding import encode_audio
from serflow.corpora import clips as clips_module
from serflow.corpora import measuring
from serflow.corpora.audit import audit_folds, audit_transfer
from serflow.corpora.builtin.synthetic import generate_corpus
from serflow.corpora.clips import map_clips, read_clips
from serflow.corpora.transfer import check_transfer, find_unmatched_classes, match_classes
from serflow.errors import UserError

HEADER = "path,emotion,speaker"


@pytest.fixture
def rows(directory):
    """The rows of clips.csv, which has 24 clips."""
    clips = directory.write_clips()
    rows = [f"audio/{n},{e},{s},{'Female' if s < '10' else 'Male'}" for n, e, s in clips]
    directory.write_manifest(f"{HEADER},Gender", rows)
    return rows


@pytest.fixture
def segments(directory):
    """A corpus with four segments in each of 12 files, and one whole file."""
    rows = ["whole.wav,sad,03,,"]
    directory.write_clip("whole.wav")
    for speaker, emotion in itertools.product(
        ["03", "08", "11", "13"], ["angry", "neutral", "sad"]
    ):
        name = directory.write_clip(f"{speaker}_{emotion}.wav", seconds=4)
        times = [f"0 days 00:00:0{start},0 days 00:00:0{start}.75" for start in (3, 0, 2, 1)]
        rows += [f"{name},{emotion},{speaker},{time}" for time in times]
    return directory.load(directory.write_manifest(f"{HEADER},start,end", rows))


def record_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args[0]) or function(*args))
    return calls


def test_only_changed_files_are_decoded_again(directory, rows, monkeypatch):
    first = directory.load().index
    decoded = record_calls(monkeypatch, measuring, "read_spans")
    searches = record_calls(monkeypatch, measuring, "find_duplicate_groups")
    assert directory.load().index.equals(first)
    directory.write_manifest(
        f"{HEADER},Gender", [r.replace("sad", "calm") for r in rows], "new.csv"
    )
    assert "calm" in directory.load("new.csv", label_map={"angry": None}).classes
    assert (decoded, searches) == ([], [])
    status = Path("audio/clip05.wav").stat()
    path = directory.write_clip("audio/clip05.wav", seed=1)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.flatnonzero(directory.load().index.audio != first.audio).tolist() == [5]
    assert (decoded, len(searches)) == ([path], 1)


@pytest.mark.parametrize(
    "damage", [lambda text: "", lambda text: text.replace("8000", "4000")[:-1] + "}"]
)
def test_damaged_cache_is_rebuilt(directory, rows, damage, caplog):
    expected = directory.load().index
    for path in Path("cache").iterdir():
        path.write_text(damage(path.read_text()))
    assert directory.load().index.equals(expected)
    assert "is damaged" in caplog.text


def test_silent_clips_are_excluded_and_named(directory, rows):
    for name in ("silent.wav", "silent2.wav"):
        soundfile.write(name, np.zeros(4000), 8000)
    directory.write_manifest(
        f"{HEADER},Gender", [*rows, "silent.wav,sad,03", "silent2.wav,angry,08"]
    )
    corpus = directory.load()
    assert len(corpus.index) == 24
    assert corpus.excluded.to_numpy().tolist() == [
        ["silent.wav", "silent"],
        ["silent2.wav", "silent"],
    ]
    assert "silent.wav" in directory.run_index_command("clips.csv").stderr


def test_filter_and_label_map(directory, rows):
    Path("audio/clip23.wav").unlink()  # it is filtered out, and so never opened
    corpus = directory.load(filter={"gender": "female"}, label_map={"Angry": "upset", "sad": None})
    assert corpus.index.emotion.value_counts().to_dict() == {"upset": 4, "neutral": 4}
    assert corpus.source_index.equals(directory.load(filter={"speaker": ["03", "08"]}).index)
    assert corpus.excluded.reason.value_counts().to_dict() == {"filter": 12, "label_map": 4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filter": {"gendre": "male"}}, "unknown column 'gendre'; .*Gender"),
        ({"filter": {"speaker": [3]}}, "unknown value '3'; expected one of 03, 08, 11, 13"),
        ({"filter": {"speaker": "03", "gender": "male"}}, "no clip meets all"),
        ({"label_map": {"angri": "sad"}}, "unknown class 'angri'; did you mean 'angry'"),
        ({"label_map": {"angry": "sad", "neutral": None}}, "two emotions, found only 'sad'"),
        ({"pattern": "*", "columns": {"path": "a"}}, "expected only one of pattern and columns"),
    ],
)
def test_invalid_selection_is_rejected(directory, rows, options, message):
    with pytest.raises(UserError, match=message):
        directory.load(**options)


def test_segments_of_one_file_stay_in_one_partition(directory, segments):
    assert segments.index.duration.tolist() == [0.75] * 48 + [0.5]
    together = directory.split(segments, "random5")
    separate = directory.split(segments, {"extends": "random5", "split_recordings": True})
    assert audit_folds(segments, together)["shared_recordings"] == 0
    assert audit_folds(segments, separate)["shared_recordings"] == 12


def test_clips_are_read_with_one_pass_per_file(segments, monkeypatch):
    index = segments.index.sample(frac=1, random_state=0)
    opened = record_calls(monkeypatch, clips_module, "read_segments")
    actual = {position: samples for position, samples, _ in read_clips(index, thread_count=2)}
    assert len(opened) == len({*opened}) == 12
    for position, clip in enumerate(index.itertuples()):
        stop = round(min(clip.end, 9) * 8000)
        expected, _ = soundfile.read(clip.path, start=round(clip.start * 8000), stop=stop)
        np.testing.assert_array_equal(actual[position], expected)
    durations = dict(map_clips(lambda samples, rate: len(samples) / rate, index, thread_count=2))
    assert durations == dict(enumerate(index.duration))


def test_read_clips_has_a_bounded_number_of_pending_clips(directory, rows, monkeypatch):
    index = directory.load().index
    decoded = record_calls(monkeypatch, clips_module, "read_audio")
    iterator = read_clips(index, thread_count=1)
    next(iterator)
    iterator.close()
    assert 1 <= len(decoded) <= 4


def test_reencoded_copies_stay_in_one_fold_and_prevent_a_transfer(directory):
    generate_corpus(Path("speech/clips.csv"), take_count=1)
    rows = Path("speech/clips.csv").read_text().splitlines()[1:]
    for row in rows:
        name = row.split(",")[0]
        samples, sample_rate = read_audio(Path("speech", name))
        content = encode_audio(samples / 2, sample_rate, "mp4", "aac", 64_000)
        Path("speech", f"copy_{name}").write_bytes(content)
    copy_rows = [f"copy_{row}" for row in rows]
    corpus = directory.load(directory.write_manifest(HEADER, rows + copy_rows, "speech/both.csv"))
    assert "copies of another clip: 20" in " ".join(corpus.notes)
    holdout = {"extends": "random5", "fold_count": 4}
    partitions = pd.DataFrame(
        directory.split(corpus, holdout).T, corpus.index.id.str.removeprefix("copy_")
    )
    assert (partitions.groupby("id").nunique() == 1).all(axis=None)
    source = directory.load("speech/clips.csv")
    target = directory.load(directory.write_manifest(HEADER, copy_rows, "speech/copies.csv"))
    with pytest.raises(
        UserError, match=r"the same recordings: copy_alto_angry_00\.wav.* and 15 more"
    ):
        check_transfer(source, target)
    assert audit_transfer(source, target)["shared_copies"] == 20


def test_classes_match_by_name_and_then_by_synonym():
    source, target = ["happy", "joy", "sad", "calm"], ["happiness", "joy", "sadness", "bored"]
    assert match_classes(source, target) == {"happiness": "happy", "joy": "joy", "sadness": "sad"}
    assert find_unmatched_classes(source, target) == (["calm"], ["bored"])


def test_transfer_between_two_selections_of_one_manifest(directory, rows):
    for number, row in enumerate(rows):
        rows[number] = f"{row},{number % 2}"
    directory.write_manifest(f"{HEADER},Gender,take", rows)
    source = directory.load(filter={"take": 0}, label_map={"neutral": None})
    target = directory.load(filter={"take": 1}, label_map={"sad": "sadness"})
    check_transfer(source, target)
    audit = audit_transfer(source, target)
    assert (audit["test_clips"], audit["excluded_clips"], audit["shared_speakers"]) == (8, 4, 4)
    with pytest.raises(UserError, match="expected two shared emotions, found 1"):
        check_transfer(source, directory.load(filter={"take": 1}, label_map={"sad": "calm"}))


def test_pool_keeps_speakers_apart_and_leaves_one_corpus_out(directory, rows, tmp_path):
    other_rows = [
        f"other/{n},{e.replace('sad', 'sadness')},{s}" for n, e, s in directory.write_clips("other")
    ]
    directory.write_clip("other/clip00.wav", seed=5)
    directory.write_clip("audio/clip00.wav", seed=5, gain=0.5)
    members = {
        "a": {"path": "clips.csv"},
        "b": {"path": directory.write_manifest(HEADER, other_rows, "b.csv")},
    }
    pool = directory.create_loader(**members, both={"pool": ["a", "b"]}).load("both")
    assert (len(pool.speakers), pool.classes) == (8, ["angry", "neutral", "sad"])
    assert pool.index.Gender.tolist()[23:25] == ["Male", ""]
    folds = directory.split(pool, {"kind": "leave_one_group_out", "group_column": "source_corpus"})
    assert (folds == "test").tolist() == [[True] * 24 + [False] * 24, [False] * 24 + [True] * 24]
    assert np.argwhere(folds == "excluded").tolist() == [[0, 24], [1, 0]]
    members["a"]["label_map"] = {"neutral": None}
    mapped = directory.create_loader(**members, both={"pool": ["a", "b"]}).load("both")
    assert len(mapped.index) == 40
    assert mapped.source_index[["id", "audio"]].equals(pool.source_index[["id", "audio"]])


def test_pool_of_one_source_keeps_its_speakers_together(directory, rows):
    members = {
        name: {"path": "clips.csv", "filter": {"id": [row.split(",")[0] for row in rows[start::2]]}}
        for start, name in enumerate("ab")
    }
    pool = directory.create_loader(**members, both={"pool": ["a", "b"]}).load("both")
    assert (len(pool.index), len(pool.speakers)) == (24, 4)


def test_circular_pool_is_rejected(directory):
    with pytest.raises(UserError, match="circular: a -> b -> a"):
        directory.create_loader(a={"pool": ["b"]}, b={"pool": ["emodb", "a"]}).load("a")


def test_index_command_takes_the_options_of_the_config(directory):
    rows = [f"{name},{emotion},{speaker}" for name, emotion, speaker in directory.write_clips()]
    directory.write_manifest("recording,mood,actor", rows)
    result = directory.run_index_command(
        *("clips.csv", "--columns", "path=recording,emotion=mood", "--audio-directory", "audio"),
        *("--label-map", "angry=upset", "--label-map", "sad=null", "--filter", "actor=03,08"),
    )
    index = pd.read_csv(io.StringIO(result.stdout), dtype=str)
    assert index.emotion.value_counts().to_dict() == {"upset": 4, "neutral": 4}
    assert "path from 'recording', emotion from 'mood', speaker from 'actor'" in result.stderr
    with pytest.raises(UserError, match="--filter: expected NAME=VALUE, found 'female'"):
        directory.run_index_command("clips.csv", "--filter", "female")
