import itertools
import runpy
import shutil
from pathlib import Path

import pytest
import soundfile
import soxr

from serflow.config.corpus import CorpusConfig
from serflow.corpora.audit import audit_folds
from serflow.corpora.builtin.base import TABLE_DIRECTORY
from serflow.corpora.index import format_index
from serflow.corpora.layouts import guess_layout
from serflow.errors import UserError
from serflow.registry import CORPUS_READERS

ROOT = Path(__file__).parents[2]
EMODB = ROOT.parent / "shared/corpora/emodb"
needs_emodb = pytest.mark.skipif(not EMODB.exists(), reason=f"no copy of EMO-DB at {EMODB}")

# The speaker count and the class sizes that each corpus's publication gives.
PUBLISHED_COUNTS = {
    "emodb": (10, "angry 127 boredom 81 disgust 46 fear 69 happy 71 neutral 79 sad 62"),
    "ravdess": (
        24,
        "angry 192 calm 192 disgust 192 fear 192 happy 192 neutral 96 sad 192 surprise 192",
    ),
    "savee": (4, "angry 60 disgust 60 fear 60 happy 60 neutral 120 sad 60 surprise 60"),
    "casia": (4, "angry 200 fear 200 happy 200 neutral 200 sad 200 surprise 200"),
    "cremad": (91, "angry 1271 disgust 1271 fear 1271 happy 1271 neutral 1087 sad 1271"),
    "banglaser": (34, "angry 306 happy 306 neutral 242 sad 306 surprise 306"),  # 1 is misnamed
    "nemo": (9, "angry 749 fear 736 happy 749 neutral 809 sad 769 surprise 669"),
    "tess": (2, "angry 400 disgust 400 fear 400 happy 400 neutral 400 sad 400 surprise 400"),
    "emovo": (6, "angry 84 disgust 84 fear 84 happy 84 neutral 84 sad 84 surprise 84"),
    "shemo": (87, "angry 1059 fear 38 happy 201 neutral 1028 sad 449 surprise 225"),
}
# For a clip, its file and then files that are not clips.
LAYOUTS = [
    ("emodb", lambda c: [f"{c.id}.wav", f"._{c.id}.wav", f"__MACOSX/{c.id}.wav"]),
    ("emodb", lambda c: [f"{c.emotion}/{c.id}.WAV"]),
    ("emodb", lambda c: [f"v2/wav/{c.id}.wav", f"v2/laryngo/{c.id}.wav", f"v2/{c.id[:6]}z.wav"]),
    ("ravdess", lambda c: [f"Actor_{c.speaker}/{c.id}.wav", f"song/03-02{c.id[5:]}.wav"]),
    ("savee", lambda c: [f"{c.id}.wav"]),
    ("savee", lambda c: [f"AudioData/AudioData/{c.id.replace('_', '/')}.wav"]),
    ("casia", lambda c: [f"{c.emotion}/{c.id.title()}.wav"]),
    (
        "casia",
        lambda c: [f"{c.speaker.title()}/{c.emotion}/{c.id[:3]}.{s}" for s in ("wav", "peak")],
    ),
    (
        "cremad",
        lambda c: [f"AudioWAV/{c.id}.wav", f"AudioMP3/{c.id}.mp3", f"VideoFlash/{c.id}.flv"],
    ),
    ("banglaser", lambda c: [f"Actor {c.speaker}/{c.id}.wav", f"Actor 99/{c.id}.wav"]),
    ("nemo", lambda c: [f"samples/{c.id}.wav"]),
    ("tess", lambda c: [f"{c.speaker}_{c.emotion}/{c.id}.wav"]),
    ("emovo", lambda c: [f"EMOVO/{c.speaker}/{c.id}.wav"]),
    ("shemo", lambda c: [f"{'male' if c.id[0] == 'M' else 'female'}/{c.id}.wav"]),
]


def create_reader(name):
    return CORPUS_READERS.load(name)(CorpusConfig())


@pytest.mark.parametrize("name", PUBLISHED_COUNTS)
def test_tables_have_the_published_counts_and_split_by_speaker(directory, name):
    table = create_reader(name).load_table()
    sizes = " ".join(f"{emotion} {n}" for emotion, n in table.groupby("emotion").size().items())
    assert (table.speaker.nunique(), sizes) == PUBLISHED_COUNTS[name]
    corpus = directory.create_loader().load_expected(name)
    audit = audit_folds(corpus, directory.split(corpus, "speakers"))
    assert audit["test_clips"] == len(corpus.index) == len(table) - len(corpus.excluded)
    assert audit["shared_speakers"] == audit["shared_copies"] == 0
    assert corpus.citation.count("{") == corpus.citation.count("}") > 3


@pytest.mark.parametrize(
    ("name", "clip_id", "expected"),
    [
        ("emodb", "03a01Fa", ["happy", "03"]),
        ("ravdess", "03-01-04-02-01-01-12", ["sad", "12"]),
        ("banglaser", "03-01-04-02-01-01-12", ["surprise", "12"]),
        ("savee", "JK_su01", ["surprise", "JK"]),
        ("tess", "OAF_back_ps", ["surprise", "OAF"]),
        ("emovo", "pau-f1-b1", ["fear", "f1"]),
        ("shemo", "F03S02", ["sad", "F03"]),
    ],
)
def test_tables_have_the_documented_labels(name, clip_id, expected):
    table = create_reader(name).load_table().set_index("id")
    assert table.loc[clip_id, ["emotion", "speaker"]].tolist() == expected


def test_cremad_excludes_its_defects_and_has_the_published_folds(directory):
    corpus = directory.create_loader().load("cremad")
    assert corpus.excluded.reason.value_counts().to_dict() == {
        "one recording under two emotions": 6,
        "silent": 1,
    }
    tested = [corpus.index.speaker[fold == "test"] for fold in directory.split(corpus, "speakers")]
    assert [speakers.max() for speakers in tested] == ["1018", "1036", "1054", "1072", "1091"]


def test_casia_splits_its_near_copies_and_the_audit_counts_them(directory):
    corpus = directory.create_loader().load_expected("casia")
    audit = audit_folds(corpus, directory.split(corpus, "random10"))
    assert audit["copies"] == 50
    assert audit["shared_copies"] > 70  # 100 clips, each apart from its copy with probability 0.9


@pytest.mark.parametrize(("name", "list_files"), LAYOUTS)
def test_each_layout_gives_each_clip_once(tmp_path, name, list_files):
    reader, expected = create_reader(name), []
    for clip in reader.load_table().query("defect == ''").iloc[::40].itertuples():
        expected.append((clip.id, tmp_path / list_files(clip)[0]))
        for path in map(tmp_path.joinpath, list_files(clip)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    assert sorted((clip.id, clip.path) for clip in reader.list_clips(tmp_path).clips) == expected
    if name not in ("ravdess", "banglaser"):
        assert guess_layout(tmp_path) == name


def test_shemo_is_read_from_its_two_zip_files(directory):
    for archive_name, clip_id in [("female", "F01A01"), ("male", "M56W01")]:
        directory.write_clip(f"{archive_name}/{clip_id}.wav")
        shutil.make_archive(f"shemo/{archive_name}", "zip", archive_name)
    assert directory.load("shemo", layout="shemo").classes == ["angry", "surprise"]


@pytest.mark.parametrize("name", ["ravdess", "banglaser"])
def test_durations_tell_ravdess_from_banglaser(directory, name):
    table = create_reader(name).load_table().set_index("id")
    clip_ids = [f"03-01-0{emotion}-01-01-01-0{actor}" for emotion in (1, 2) for actor in (1, 2)]
    for clip_id in clip_ids:
        directory.write_clip(f"corpus/{clip_id}.wav", seconds=table.duration[clip_id])
    assert guess_layout(Path("corpus")) == name
    for clip_id in clip_ids:
        directory.write_clip(f"corpus/{clip_id}.wav")
    with pytest.raises(UserError, match=r"fit banglaser and ravdess\. Choose one with --as"):
        guess_layout(Path("corpus"))


@pytest.mark.parametrize(("name", "hint"), [("savee", "cvssp.org"), ("iemocap", "agreement")])
def test_corpus_without_a_download_has_instructions(directory, name, hint):
    loader = directory.create_loader(both={"pool": ["emodb", name]})
    assert loader.is_available("emodb")
    assert not loader.is_available("both")
    with pytest.raises(UserError, match=f"{hint}.*Put it at data/{name}"):
        loader.load("both")


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("savee", "clips.csv"),
        ("ravdess", "clips.csv"),
        ("tess", "own"),
        ("iemocap", "own"),
        ("synthetic", "own"),
    ],
)
def test_built_in_name_does_not_capture_another_corpus(directory, name, path):
    rows = [f"{directory.write_clip(f'own/{e}/1.wav')},{e}" for e in ("excited", "fear")]
    directory.write_manifest("path,emotion", rows)
    loader = directory.create_loader(**{name: {"path": path}})
    corpus = loader.load(name)
    assert corpus.classes == ["excited", "fear"]
    assert (corpus.display_name, corpus.citation, corpus.speaker_folds) == (name, "", ())
    assert loader.get_display_name(name) == name


def test_synthetic_corpus_has_one_index_before_and_after_generation(directory):
    loader = directory.create_loader(one={"pool": ["synthetic"]})
    expected = loader.load("synthetic").index
    assert loader.needs_preparation("one")
    loader.prepare_corpus("one")
    assert not loader.needs_preparation("one")
    assert loader.load("synthetic").index.assign(path="").equals(expected)
    assert loader.load("one").index.path[0] == "synthetic/alto_angry_00.wav"
    assert directory.load("synthetic/clips.csv").index.copy_group.is_unique
    Path("synthetic/alto_angry_00.wav").unlink()
    assert loader.needs_preparation("synthetic")


def test_iemocap_has_four_classes_and_a_fold_per_session(directory):
    codes = ["ang", "hap", "exc", "neu", "sad", "fru", "xxx"]
    for session in range(1, 6):
        root, dialog = (
            Path(f"data/iemocap/IEMOCAP_full_release/Session{session}"),
            f"Ses0{session}F_script01_1",
        )
        lines = ["% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]", ""]
        for (number, code), gender in itertools.product(enumerate(codes), "FM"):
            name = f"{dialog}_{gender}{number:03}"
            directory.write_clip(root / f"sentences/wav/{dialog}/{name}.wav")
            lines += [
                f"[6.29 - 8.23]\t{name}\t{code}\t[2.5000, 3.0000, 3.5000]",
                "C-E2:\tNeutral;\t()",
                "",
            ]
        directory.write_manifest(lines[0], lines[1:], root / f"dialog/EmoEvaluation/{dialog}.txt")
    corpus = directory.create_loader().load("iemocap")
    assert corpus.index.emotion.value_counts().to_dict() == {
        "happy": 20,
        "angry": 10,
        "neutral": 10,
        "sad": 10,
    }
    assert corpus.index.loc[5, ["speaker", "style", "arousal"]].tolist() == [
        "Ses01M",
        "script",
        "3.0000",
    ]
    folds = directory.split(corpus, "sessions")
    assert [{*corpus.index.session[fold == "test"]} for fold in folds] == [{n} for n in "12345"]
    assert audit_folds(corpus, folds)["shared_speakers"] == 0
    changed = directory.create_loader(
        iemocap={"label_map": {"frustrated": "angry", "happy": "positive"}}
    ).load("iemocap")
    assert changed.index.emotion.value_counts().to_dict() == {
        "angry": 20,
        "positive": 20,
        "neutral": 10,
        "sad": 10,
    }
    assert guess_layout(Path("data/iemocap")) == "iemocap"


def test_msp_podcast_has_its_classes_and_split(directory):
    labels = [
        "A,1,Train",
        "U,1,Train",
        "A,2,Development",
        "U,Unknown,Test1",
        "A,3,Test2",
        "O,3,Train",
        "X,3,Train",
    ]
    rows = [
        f"{directory.write_clip(f'msp/Audios/{n}.wav').name},{row}" for n, row in enumerate(labels)
    ]
    directory.write_manifest(
        "FileName,EmoClass,SpkrID,Split_Set", rows, "msp/Labels/labels_consensus.csv"
    )
    corpus = directory.create_loader(msp_podcast={"path": "msp"}).load("msp_podcast")
    assert (corpus.classes, corpus.speakers) == (["angry", "surprise"], ["1", "2", "3"])
    assert directory.split(corpus, "fixed").tolist() == [
        ["train", "train", "validation", "test", "excluded"]
    ]
    assert corpus.excluded.id.tolist() == ["5.wav", "6.wav"]


@pytest.fixture
def emodb_copy(directory):
    Path("data/emodb").mkdir(parents=True)
    for path in EMODB.iterdir():
        Path("data/emodb", path.name).symlink_to(path)
    for name in ("03a01Fa.wav", "03a01Nc.wav"):  # tests overwrite these
        Path("data/emodb", name).unlink()
        shutil.copyfile(EMODB / name, Path("data/emodb", name))
    return Path("data/emodb")


@needs_emodb
def test_emodb_with_its_tree_twice_equals_its_table(directory, emodb_copy):
    (emodb_copy / "again").symlink_to(EMODB)
    loader = directory.create_loader()
    corpus = loader.load("emodb")
    assert corpus.index.assign(path="").equals(loader.load_expected("emodb").index)
    assert corpus.notes == ["535 repeated files or rows are counted once."]
    assert corpus.describe_training_data(corpus.index[:60]).startswith(
        "60 clips of EMO-DB by 2 speakers. That corpus is acted speech of ten German actors. It is"
    )


@needs_emodb
def test_table_generator_reproduces_the_table():
    build_table = runpy.run_path(str(ROOT / "scripts/make_corpus_table.py"))["build_table"]
    table = build_table(create_reader("emodb"), EMODB, has_file_checksums=False)
    assert format_index(table) == (TABLE_DIRECTORY / "emodb.csv").read_text()


@needs_emodb
def test_missing_and_cut_clips_are_rejected_except_under_another_name(directory, emodb_copy):
    (emodb_copy / "03a01Fa.wav").unlink()
    soundfile.write(
        emodb_copy / "03a01Nc.wav", soundfile.read(EMODB / "03a01Nc.wav")[0][:-800], 16_000
    )
    with pytest.raises(UserError, match=r"missing: 03a01Fa; .* cut or padded: 03a01Nc"):
        directory.create_loader().load("emodb")
    assert len(directory.load(emodb_copy, layout="emodb").index) == 534
    with pytest.raises(UserError, match="missing: 03a01Fa"):
        directory.run_index_command(emodb_copy, "--as", "EMODB")


@needs_emodb
def test_resampled_copy_is_marked_as_altered(directory, emodb_copy):
    samples = soxr.resample(soundfile.read(EMODB / "03a01Fa.wav")[0], 16_000, 8000)
    soundfile.write(emodb_copy / "03a01Fa.wav", samples, 8000)
    assert "altered: the samples of 1 of its 535" in directory.run_index_command(emodb_copy).stderr
