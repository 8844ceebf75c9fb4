import io
import re
import subprocess
import sys
import threading

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import ROOT, SERFLOW, run_command, write_noise
from scipy.signal import lfilter

from serflow import audio
from serflow.errors import UserError
from serflow.predict import NO_SPEECH, Recognizer
from serflow.predict.model import BUILT_IN_MODELS
from serflow.report.style import assign_emotion_styles
from serflow.storage import to_csv
from serflow.storage.bundles import Bundle

SAMPLE_RATE = 16_000
NOISE = lfilter([1e-4], [1, -0.995], np.random.default_rng(0).normal(size=8 * SAMPLE_RATE))


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


@pytest.fixture
def clip(generated_directory):
    return generated_directory / "tenor_neutral_00.wav"


@pytest.fixture
def speech(clip):
    return audio.load_audio(clip, SAMPLE_RATE)


def get_probabilities(table):
    return table.filter(like="p_").to_numpy()


def test_every_kind_of_source_gives_the_same_probabilities(recognizer, clip, speech):
    expected, stereo = get_probabilities(recognizer.predict(clip)), np.outer(speech, [1, 1])
    assert expected.sum() == pytest.approx(1)
    with clip.open("rb") as file:
        tables = [recognizer.predict(source) for source in (str(clip), file)]
    tables.append(recognizer.predict(io.BytesIO(clip.read_bytes())))
    integers = soundfile.read(clip, dtype="int16")[0]
    for array in (speech, speech.astype(float), integers, stereo, stereo.T, stereo * [1, -1]):
        tables.append(recognizer.predict(array, sample_rate=SAMPLE_RATE))
    for table in tables:
        np.testing.assert_allclose(get_probabilities(table), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("source", "sample_rate", "message"),
    [
        (NOISE, None, "an array requires a sample_rate"),
        (NOISE, 16, "found 16"),
        (np.zeros(0), 16_000, r"found \(0,\)"),
        (np.zeros((2, 2, 2)), 16_000, r"found \(2, 2, 2\)"),
        (np.zeros(9, np.int64), 16_000, "found int64"),
        (np.full(9000, np.nan), 16_000, "<array>: .*(NaN|finite)"),
        ("call.wav", 16_000, "applies only to an array"),
        (io.StringIO(), None, "expected a binary file"),
        (io.BytesIO(), None, "empty"),
    ],
)
def test_an_invalid_source_is_named(recognizer, source, sample_rate, message):
    with pytest.raises(UserError, match=message):
        recognizer.predict(source, sample_rate)


def test_classes_restrict_and_renormalize_the_probabilities(recognizer, clip):
    table = Recognizer(classes=["sad", "angry"]).predict(clip)
    expected = recognizer.predict(clip)[["p_angry", "p_sad"]].iloc[0]
    assert [*table] == ["path", "emotion", "p_angry", "p_sad"]
    assert f"p_{table.emotion[0]}" == expected.idxmax()
    np.testing.assert_allclose(get_probabilities(table)[0], expected / expected.sum(), rtol=1e-5)
    for classes, message in [(["sad", "hapy"], "did you mean 'happy'"), (["sad"] * 2, "two or")]:
        with pytest.raises(UserError, match=message):
            Recognizer(classes=classes)


def test_pauses_do_not_outvote_speech(recognizer, speech):
    sparse = np.concatenate([NOISE, speech, NOISE])
    timeline = recognizer.timeline(sparse, SAMPLE_RATE)
    [row] = timeline[timeline.emotion != NO_SPEECH].itertuples()
    assert (row.start, row.end) == pytest.approx((8, 8 + len(speech) / SAMPLE_RATE), abs=0.6)
    assert [*timeline.start[1:], round(len(sparse) / SAMPLE_RATE, 2)] == [*timeline.end]
    actual, expected = (recognizer.predict(x, SAMPLE_RATE) for x in (sparse, speech))
    np.testing.assert_allclose(get_probabilities(actual), get_probabilities(expected), atol=0.1)
    empty = recognizer.predict(NOISE, SAMPLE_RATE)
    assert empty.emotion[0] == NO_SPEECH
    assert np.isnan(get_probabilities(empty)).all()


@pytest.mark.parametrize("model", BUILT_IN_MODELS)
def test_a_dc_offset_changes_nothing(model, speech):
    recognizer, centered = Recognizer(model), speech - speech.mean()
    actual, expected = (recognizer.predict(x, SAMPLE_RATE) for x in (centered + 0.05, centered))
    np.testing.assert_allclose(get_probabilities(actual), get_probabilities(expected), atol=2e-3)


def test_progress_adds_up_to_the_duration(speech):
    durations = []
    Recognizer(report_progress=durations.append).predict(np.r_[NOISE, speech], SAMPLE_RATE)
    assert len(durations) > 1
    assert sum(durations) == pytest.approx(8 + len(speech) / SAMPLE_RATE)


def test_a_model_file_cannot_choose_code_and_a_damaged_one_is_named(tmp_path):
    bundle = Bundle.load(BUILT_IN_MODELS["emodb"])
    (tmp_path / "network.py").write_text("raise SystemExit('it ran')")
    values = bundle.metadata.model_dump(mode="json", by_alias=True)
    values["spec"]["model"]["network"] = {"kind": "own", "file": str(tmp_path / "network.py")}
    bundle.metadata = bundle.metadata.model_validate(values)
    for network in (None, ROOT / "tests/slow_network.py"):
        with pytest.raises(UserError, match=r"give network\.py, as it was in training"):
            Recognizer(bundle, network)
    (tmp_path / "model.onnx").write_bytes(BUILT_IN_MODELS["general"].read_bytes()[:1000])
    with pytest.raises(UserError, match=r"model\.onnx: expected a file from `serflow export`"):
        Recognizer(tmp_path / "model.onnx")
    with pytest.raises(UserError, match="genral: expected general, emodb or a model file"):
        Recognizer("genral")


def test_the_command_predicts_valid_files_in_order_and_names_the_others(
    tmp_path, manifest, recognizer, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_noise(tmp_path / "=hiss,1.wav", seconds=2)
    (tmp_path / "empty").mkdir()
    sources = "=hiss,1.wav", "absent.wav", "empty", "calls", "calls/clips.csv"
    result = run_command(SERFLOW, "predict", *sources, fails=True)
    paths = ["=hiss,1.wav", *sorted(f"calls/{path.name}" for path in manifest.parent.glob("*.wav"))]
    assert result.stdout == to_csv(pd.concat(map(recognizer.predict, paths)))
    assert result.stdout.splitlines()[1] == '"\'=hiss,1.wav",no speech' + 7 * ","
    named = {*re.findall(r"(?m)^  (\S+): ", result.stderr)}
    assert named == {"absent.wav", "empty", "calls/clips.csv"}


def test_the_default_model_imports_no_framework(clip):
    command = sys.executable, "-X", "importtime", "-m", "serflow", "predict", "-"
    with clip.open("rb") as file:
        result = run_command(*command, "--classes", "sad, angry", stdin=file)
    assert result.stdout.startswith("path,emotion,p_angry,p_sad\n-,")
    modules = {*re.findall(r"(?m)\| +(\w+)", result.stderr)}
    assert "onnxruntime" in modules
    assert not modules & {"keras", "tensorflow", "jax", "torch", "onnx", "pandas", "scipy"}


def test_a_timeline_of_stdin_is_printed_before_the_audio_ends(speech):
    soundfile.write(file := io.BytesIO(), np.resize(speech, 30 * SAMPLE_RATE), 16_000, format="WAV")
    content, pipes = file.getvalue(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([SERFLOW, "predict", "-", "--timeline"], **pipes) as process:
        timeout = threading.Timer(120, process.kill)
        timeout.start()
        process.stdin.write(content[: len(content) // 3])
        process.stdin.flush()
        first_lines = process.stdout.readline() + process.stdout.readline()
        timeout.cancel()
        assert first_lines.count(b"\n") == 2
        process.stdin.write(content[len(content) // 3 :])
        process.stdin.close()
        table = pd.read_csv(io.BytesIO(first_lines + process.stdout.read()))
    assert (process.returncode, table.end.iloc[-1]) == (0, 30)
    assert NO_SPEECH not in {*table.emotion}


def test_a_plot_is_blank_during_a_pause(tmp_path, speech):
    part = np.resize(speech, 4 * SAMPLE_RATE)
    soundfile.write(tmp_path / "$call$.wav", np.concatenate([part, 0 * part, part]), SAMPLE_RATE)
    command = SERFLOW, "predict", "$call$.wav", "--classes", "angry,sad", "--plot", "call.png"
    assert "expected --timeline" in run_command(*command, cwd=tmp_path, fails=True).stderr
    run_command(*command, "--timeline", cwd=tmp_path)
    image = matplotlib.image.imread(tmp_path / "call.png")
    pixels = (image[len(image) // 2, image.shape[1] * n // 6] for n in (1, 3, 5))
    left, middle, right = (matplotlib.colors.to_hex(pixel).upper() for pixel in pixels)
    colors = {color.upper() for color, _ in assign_emotion_styles(["angry", "sad"]).values()}
    assert {left, right} <= colors
    assert middle == "#FFFFFF"
