import datetime
import json
import math
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import soundfile

from serflow.corpora import table_files
from serflow.corpora.audit import audit_folds
from serflow.corpora.index import format_index, read_index
from serflow.corpora.times import parse_seconds
from serflow.errors import UserError

CLEAN = "path,emotion,speaker\nwav/a.wav,ärger,007\nwav/b c.wav,怒り,08\nwav/d.wav,ärger,Ann\n"
EXPECTED = [
    ["wav/a.wav", "ärger", "007"],
    ["wav/b c.wav", "怒り", "08"],
    ["wav/d.wav", "ärger", "Ann"],
]
VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "excel": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "header": CLEAN.replace("path,emotion,speaker", ' Path , "EMOTION",Speaker '),
    "aliases": CLEAN.replace("path,emotion,speaker", "file_name,Label,Speaker ID"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Calls, 2026; path and emotion\n\n" + CLEAN,
    "windows": CLEAN.replace("wav/", ".\\wav\\"),
    "drive": CLEAN.replace("wav/", "C:\\Users\\me\\wav\\"),
    "case and accents": CLEAN.replace("ärger,Ann", " A\u0308RGER ,Ann"),
    "punctuation": CLEAN.replace("ärger,Ann", "ärger.\u200b,Ann"),
    "more columns": CLEAN.replace("\n", ",label,set,\n"),
    "pasted twice": CLEAN + CLEAN.replace("Ann", "ANN"),
    "whole files": CLEAN.replace("\n", ",0 days,NaT\n").replace("0 days,NaT", "start,end", 1),
}
PODCAST_HEADER = "FileName,EmoClass,EmoAct,SpkrID,Gender,Split_Set"


@pytest.fixture
def load_text(directory):
    for name in ("a", "b c", "d"):
        directory.write_clip(f"wav/{name}.wav")

    def load_manifest(text, name="clips.csv", encoding="utf-8", **options):
        Path(name).write_bytes(text.encode(encoding))
        return directory.load(name, **options)

    return load_manifest


def list_labels(corpus):
    return corpus.index[["id", "emotion", "speaker"]].to_numpy().tolist()


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_saved_variants_give_the_same_index(load_text, text):
    assert list_labels(load_text(text)) == EXPECTED


def test_json_lines_may_have_missing_keys_and_numbers(load_text):
    records = [dict(zip(["audio", "label", "speaker"], row, strict=True)) for row in EXPECTED]
    records[1] |= {"age": 30, "tags": ["x"]}
    corpus = load_text("\r\n\r\n".join(map(json.dumps, records)), "clips.jsonl")
    assert list_labels(corpus) == EXPECTED
    assert corpus.index[["age", "tags"]].to_numpy().tolist() == [
        ["", ""],
        ["30", '["x"]'],
        ["", ""],
    ]
    with pytest.raises(UserError, match=r"line 2: expected a JSON object, found '\[1\]'"):
        load_text("{}\n[1]\n", "clips.jsonl")


def test_workbook_with_a_cover_sheet_a_title_and_typed_cells(directory):
    directory.write_clip("a.wav", seconds=3)
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Clips")
    for row in (
        ["Calls"],
        [],
        [None, "File", "Emotion", "Speaker", "Start", "End"],
        [None, "a.wav", 1, 7, 0, 0.5],
        [None, "a.wav", 2.0, None, datetime.time(0, 0, 1), datetime.timedelta(seconds=2.5)],
    ):
        sheet.append(row)
    sheet.merge_cells("D4:D5")
    workbook.save("clips.xlsx")
    expected = [["a.wav@0-0.5", "1", "7"], ["a.wav@1-2.5", "2", "7"]]
    assert list_labels(directory.load("clips.xlsx")) == expected
    workbook.copy_worksheet(sheet)
    workbook.save("clips.xlsx")
    with pytest.raises(
        UserError, match="expected one sheet with these columns, found Clips, Clips"
    ):
        directory.load("clips.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found an empty file"),
        ("name,mood\na,b\n", "expected a header with path and emotion, found 'name,mood'"),
        ("path,emotion,Emotion\n", "one column for emotion, found 'emotion' and 'Emotion'"),
        ("file,audio,label\n", "one column for path, found 'file' and 'audio'"),
        ("path,emotion,start\n", "there is no column end"),
        ("path,emotion\n", "lists no clips"),
        (CLEAN.replace("怒り", "ärger"), "at least two emotions"),
        (CLEAN.replace("怒り", "3.5"), "fractional ratings 3.5"),
        (CLEAN.replace("08", "7"), "each speaker, found '007' and '7'"),
        (CLEAN.replace("007", "8.0"), "each speaker, found '8.0' and '08'"),
        (CLEAN.replace("d.wav", "d\0.wav"), "line 4: expected a path without NUL"),
        (CLEAN.replace("007", "007,x"), "line 2: expected 3 cells, found 4"),
        (CLEAN.replace("007", '"007'), "unclosed quote"),
        (CLEAN.replace("speaker", "split"), "line 2: expected the split train, validation or test"),
        (
            CLEAN.replace("wav/", "gone/"),
            "such as gone/a.wav, in ., found none. Set audio_directory",
        ),
        ("path,emotion,start,end\nwav/a.wav,x,2,1\n", "line 2: expected 0 <= start < end"),
        ('path,emotion,start,end\nwav/a.wav,x,0,"1,234"\n', "found '0' and '1,234'"),
        ("path,emotion,start,end\nwav/a.wav,x,0,9\n", "past the end of the recording"),
    ],
)
def test_invalid_manifest_names_the_cause(load_text, text, message):
    with pytest.raises(UserError, match=message):
        load_text(text)


def test_other_encodings_and_too_many_rows_are_rejected(load_text, monkeypatch):
    with pytest.raises(UserError, match="expected UTF-8"):
        load_text(CLEAN, encoding="utf-16")
    with pytest.raises(UserError, match=r"expected an \.xlsx workbook"):
        load_text(CLEAN, "clips.xlsx")
    monkeypatch.setattr(table_files, "MAX_ROW_COUNT", 2)
    with pytest.raises(UserError, match="limit of 2 rows"):
        load_text(CLEAN)


def test_all_invalid_files_and_rows_are_listed_at_once(load_text):
    content = Path("wav/a.wav").read_bytes()
    files = {"empty": b"", "cut": content[:999], "text": b"hello" * 99, "copy": content}
    for name, file_content in files.items():
        Path(f"{name}.wav").write_bytes(file_content)
    soundfile.write("nan.wav", [0, np.nan], 8000, "FLOAT")
    rows = "".join(f"{name}.wav,sad,007\n" for name in [*files, "nan", "gone"])
    with pytest.raises(UserError) as error:
        load_text(f"{CLEAN}{rows}wav/d.wav,,Ann\n")
    expected = [
        "7 problems",
        "line 11: no emotion",
        "empty.wav",
        "cut.wav",
        "text.wav",
        "nan.wav",
        "gone.wav",
        "one recording under two emotions",
    ]
    for line, words in zip(str(error.value).splitlines(), expected, strict=True):
        assert words in line


def test_columns_select_and_disable_roles(load_text):
    text = "path,emotion,vote,start,end\nwav/a.wav,x,2,5,6\nwav/d.wav,x,2.0,5,6\nwav/b c.wav,x,1,,"
    corpus = load_text(text, columns={"emotion": "Vote", "start": None})
    assert list_labels(corpus) == [
        ["wav/a.wav", "2", ""],
        ["wav/b c.wav", "1", ""],
        ["wav/d.wav", "2", ""],
    ]
    assert corpus.metadata_columns == ["manifest_emotion", "manifest_start", "manifest_end"]
    with pytest.raises(UserError, match=r"columns\.speaker: unknown column 'votes'; did you mean"):
        load_text(text, columns={"speaker": "votes"})


@pytest.mark.parametrize(
    ("header", "prefix", "options"),
    [
        (PODCAST_HEADER, "", {}),
        (PODCAST_HEADER, "", {"audio_directory": "Audios"}),
        ("path,emotion,EmoAct,speaker,Gender,split", "", {}),
        ("path,emotion,EmoAct,speaker,Gender,split", "../Audios/", {}),
    ],
)
def test_podcast_labels_beside_their_audio(directory, header, prefix, options):
    splits = {"03": "Train", "08": "Test2", "11": "Development", "13": "Test1"}
    clips = directory.write_clips("Audios")
    rows = [f"{prefix}{name},{e[0].upper()},4.0,{s},Male,{splits[s]}" for name, e, s in clips]
    corpus = directory.load(directory.write_manifest(header, rows, "Labels/all.csv"), **options)
    assert corpus.index.id[0] == f"{prefix}clip00.wav"
    assert corpus.index.loc[0, corpus.metadata_columns].to_dict() == {
        "EmoAct": "4.0",
        "Gender": "Male",
    }
    expected = np.repeat(["train", "excluded", "validation", "test"], 6)
    assert directory.split(corpus, "fixed").tolist() == [expected.tolist()]


def test_two_adjacent_audio_directories_are_ambiguous(directory):
    directory.write_clips("clean")
    directory.write_manifest("path,emotion,speaker", map(",".join, directory.write_clips("noisy")))
    with pytest.raises(UserError, match="found them in each of clean, noisy"):
        directory.load()


def test_unknown_speakers_are_excluded_from_speaker_folds(directory):
    placeholders = ["Unknown", "NA", "", "nan", "None", "?"]
    clips = enumerate(directory.write_clips("."))
    rows = [f"{c[0]},{c[1]},{c[2] if number % 4 else placeholders.pop()}" for number, c in clips]
    corpus = directory.load(directory.write_manifest("path,emotion,speaker", rows))
    folds = directory.split(corpus, "speakers")
    assert len(folds) == 4
    assert (folds[:, ::4] == "excluded").all()
    audit = audit_folds(corpus, folds)
    assert (audit["test_clips"], audit["clips_without_speaker"]) == (18, 6)
    assert audit_folds(corpus, directory.split(corpus, "random5"))["test_clips"] == 24


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5", 1.5),
        ("1,5", 1.5),
        ("1e2", 100),
        ("02:03.5", 123.5),
        ("01:02:03,250", 3723.25),
        ("1 days 00:00:01.877813", 86401.877813),
        ("1500ms", 1.5),
        ("NaT", math.inf),
        ("soon", math.nan),
        ("2026-01-01 10:00:00", math.nan),
    ],
)
def test_parse_seconds(text, expected):
    assert parse_seconds(text, math.inf, True) == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_index_survives_a_round_trip(directory):
    directory.write_clip("-a.wav", seconds=2)
    header = "path,emotion,speaker,start,end,=note,fold,p_sad,id,empty"
    rows = [
        f"-a.wav,na,03,0.1,{0.1 + 0.2!r},=1+1,01,0.5,'x,",
        '-a.wav,sad,04,1.2345678901234567,,"a,""b""\nc",NA,1e5,+y,',
    ]
    index = directory.load(directory.write_manifest(header, rows)).index
    assert index.end.tolist() == [0.1 + 0.2, math.inf]
    assert [*index][-5:] == ["=note", "manifest_fold", "manifest_p_sad", "manifest_id", "empty"]
    Path("index.csv").write_text(text := format_index(index))
    assert read_index(Path("index.csv")).equals(index)
    assert ",=" not in text


def test_doubtful_classes_are_noted(load_text):
    notes = load_text("path,emotion\nwav/a.wav,sad\nwav/d.wav,<b>sad</b>\nwav/b c.wav,#N/A").notes
    assert "'#n/a' is a class" in notes[0]
    assert "'<b>sad</b>' and 'sad' are two classes" in notes[1]
