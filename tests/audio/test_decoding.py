"""Each format is read completely, whatever its header declares, or is rejected by name."""

import io
import struct
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from serflow.audio import load_audio, read_audio, stream_audio
from serflow.audio.encoding import encode_audio
from serflow.errors import UserError

SAMPLE_RATE = 16_000
CONTAINERS = [
    ("mp4", "aac"),
    ("mp4", "alac"),
    ("3gp", "aac"),
    ("mov", "pcm_s16le"),
    ("webm", "libopus"),
    ("matroska", "flac"),
    ("ogg", "libopus"),
    ("ogg", "flac"),
    ("asf", "wmav2"),
    ("avi", "libmp3lame"),
    ("caf", "alac"),
    ("wv", "wavpack"),
    ("mp3", "libmp3lame"),
]
FRAME_STREAMS = [("adts", "aac"), ("mpegts", "aac"), ("ac3", "ac3")]


def encode_with_soundfile(samples, container="WAV", subtype=None, sample_rate=SAMPLE_RATE):
    content = io.BytesIO()
    soundfile.write(content, samples, sample_rate, subtype, format=container)
    return content.getvalue()


def encode_to_pipe(samples, container, codec, sample_rate=SAMPLE_RATE, options=None):
    """Encode to an output that is not seekable, so that no header has the length."""

    class Output(list):
        write = list.append

    chunks = Output()
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    with av.open(chunks, "w", format=container, container_options=options) as output:
        stream = output.add_stream(codec, rate=sample_rate, layout="mono")
        if codec == "libmp3lame":  # a variable bit rate
            stream.codec_context.options = {"flags": "+qscale", "global_quality": "472"}
        output.mux(stream.encode(frame) + stream.encode(None))
    return b"".join(chunks)


def set_wav_data_size(content, size):
    offset = content.index(b"data") + 4
    return content[:offset] + struct.pack("<I", size) + content[offset + 4 :]


def join_stream(source):
    return np.concatenate([block for block, _ in stream_audio(source)])


def assert_same_recording(content, expected, tolerance_seconds=0.2):
    actual = load_audio(io.BytesIO(content), SAMPLE_RATE)
    assert abs(len(actual) - len(expected)) <= tolerance_seconds * SAMPLE_RATE
    assert correlate(actual, expected).max() / (expected @ expected) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("channel_gains", [[1], [0.2, 0.6], [0.5, 0], [1, -0.3], [0.3] * 6])
@pytest.mark.parametrize(
    ("container", "subtype", "sample_rate"),
    [
        ("WAV", "PCM_U8", 8000),
        ("WAV", "PCM_24", 96_000),
        ("WAV", "DOUBLE", 11_025),
        ("AIFF", None, 16_000),
        ("FLAC", None, 44_100),
        ("OGG", None, 22_050),
    ],
)
def test_samples_equal_the_channel_mean_of_libsndfile(
    tmp_path, make_signal, channel_gains, container, subtype, sample_rate
):
    channels = np.outer(make_signal(0.3, sample_rate), channel_gains)
    path = tmp_path / "clip"
    path.write_bytes(encode_with_soundfile(channels, container, subtype, sample_rate))
    expected = soundfile.read(path, dtype="float32", always_2d=True)[0].mean(axis=1)
    samples, actual_rate = read_audio(path)
    assert (actual_rate, samples.dtype) == (sample_rate, np.float32)
    np.testing.assert_array_equal(samples, expected)


@pytest.mark.parametrize("sample_rate", [8000, 44_100])
def test_mp3_with_header_equals_libsndfile_across_blocks(
    tmp_path, make_signal, monkeypatch, sample_rate
):
    monkeypatch.setattr("serflow.audio.libsndfile._BLOCK_VALUE_COUNT", 5000)
    path = tmp_path / "clip.mp3"
    soundfile.write(path, make_signal(2, sample_rate), sample_rate)
    with soundfile.SoundFile(path) as sound:
        expected = sound.read(dtype="float32")
    assert read_audio(path)[0].tobytes() == expected.tobytes()


@pytest.mark.parametrize(("container", "codec"), CONTAINERS + FRAME_STREAMS)
def test_container_is_read_from_a_file_and_a_pipe(make_signal, make_pipe, container, codec):
    samples = make_signal()
    content = encode_audio(samples, SAMPLE_RATE, container, codec, 64_000)
    assert_same_recording(content, samples)
    np.testing.assert_array_equal(
        read_audio(make_pipe(content))[0], read_audio(io.BytesIO(content))[0]
    )
    duration = sum(len(block) / rate for block, rate in stream_audio(make_pipe(content)))
    assert duration == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("name", ["browser.wav", "browser.mp3", "browser.raw", "browser"])
def test_content_selects_the_decoder_not_the_suffix(tmp_path, make_signal, name):
    (tmp_path / name).write_bytes(encode_to_pipe(make_signal(), "webm", "libopus"))
    assert len(load_audio(tmp_path / name, SAMPLE_RATE)) == pytest.approx(32_000, abs=400)


@pytest.mark.parametrize("has_audio", [True, False])
def test_video_is_read_if_it_has_an_audio_track(tmp_path, make_signal, has_audio):
    samples = make_signal()
    with av.open(tmp_path / "video.mp4", "w") as output:
        video = output.add_stream("mpeg4", rate=1, width=32, height=32)
        if has_audio:
            audio = output.add_stream("aac", rate=SAMPLE_RATE, layout="mono")
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            output.mux(audio.encode(frame) + audio.encode(None))
        for _ in range(5):
            output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        output.mux(video.encode(None))
    if has_audio:
        assert_same_recording((tmp_path / "video.mp4").read_bytes(), samples)
    else:
        with pytest.raises(UserError, match=r"video\.mp4: has no audio track"):
            read_audio(tmp_path / "video.mp4")


@pytest.mark.parametrize("is_silence_first", [True, False])
def test_vbr_mp3_without_header_is_read_completely(make_signal, is_silence_first):
    parts = [np.zeros(SAMPLE_RATE, np.float32), make_signal(4, seed=1)[2500:]]
    samples = np.concatenate(parts if is_silence_first else parts[::-1])
    content = encode_to_pipe(samples, "mp3", "libmp3lame", 44_100)
    assert abs(soundfile.info(io.BytesIO(content)).duration - len(samples) / SAMPLE_RATE) > 0.5
    assert_same_recording(content, samples)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("wav", "pcm_s16le", None),
        ("wav", "pcm_s16le", {"rf64": "always"}),
        ("flac", "flac", None),
        ("aiff", "pcm_s16be", None),
        ("au", "pcm_s16be", None),
        ("caf", "pcm_s16le", None),
        ("webm", "libopus", None),
        ("avi", "pcm_s16le", None),
        ("asf", "pcm_s16le", None),
        ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    ],
)
def test_file_written_to_a_pipe_is_read_completely(make_signal, container, codec, options):
    samples = make_signal()
    assert_same_recording(encode_to_pipe(samples, container, codec, options=options), samples)


@pytest.mark.parametrize(
    ("container", "codec"), [("mp3", "libmp3lame"), ("ogg", "libopus"), ("flac", "flac")]
)
def test_concatenated_files_are_read_completely(make_signal, container, codec):
    parts = [make_signal(seed=seed) for seed in (0, 1)]
    content = b"".join(encode_audio(part, SAMPLE_RATE, container, codec, 48_000) for part in parts)
    samples = load_audio(io.BytesIO(content), SAMPLE_RATE)
    assert len(samples) / SAMPLE_RATE == pytest.approx(4, abs=0.2)
    assert correlate(samples, parts[1]).max() > 0.85 * (parts[1] @ parts[1])


def test_concatenated_mp3_files_keep_the_first_sample_rate(make_signal):
    parts = [encode_to_pipe(make_signal(), "mp3", "libmp3lame", rate) for rate in (44_100, 32_000)]
    samples, sample_rate = read_audio(io.BytesIO(b"".join(parts)))
    assert sample_rate == 44_100
    assert len(samples) / sample_rate == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("declared_size", [0, 2000, 33_000, 0x7FFFF000, 0xFFFFFFFF])
def test_wav_with_a_wrong_data_size_is_read_completely(make_signal, make_pipe, declared_size):
    samples = make_signal()
    samples[16_000:20_000] = 0  # a size of 33,000 bytes ends within these zeros
    content = set_wav_data_size(encode_with_soundfile(samples), declared_size)
    np.testing.assert_array_equal(read_audio(io.BytesIO(content))[0], samples)
    np.testing.assert_array_equal(join_stream(make_pipe(content)), samples)


def test_flac_with_a_short_declared_length_is_read_completely(make_signal):
    samples = make_signal()
    content = bytearray(encode_with_soundfile(samples, "FLAC"))
    content[22:26] = struct.pack(">I", 9000)
    np.testing.assert_array_equal(read_audio(io.BytesIO(content))[0], samples)


@pytest.mark.parametrize(
    "trailer",
    [b"LIST" + struct.pack("<I", 900) + b"x" * 900, b"ID3\x03" + b"y" * 900, bytes(5000), b"\xff"],
    ids=["chunk", "tag", "padding", "byte"],
)
def test_metadata_after_wav_data_is_not_audio(make_signal, make_pipe, trailer):
    samples = make_signal()
    content = encode_with_soundfile(samples) + trailer
    np.testing.assert_array_equal(read_audio(io.BytesIO(content))[0], samples)
    np.testing.assert_array_equal(join_stream(make_pipe(content)), samples)


def test_ogg_without_end_of_stream_flag_is_accepted(make_signal):
    content = encode_audio(make_signal(3.5), SAMPLE_RATE, "ogg", "libopus", 24_000)
    samples, sample_rate = read_audio(io.BytesIO(content[: content.rindex(b"OggS")]))
    assert len(samples) / sample_rate == pytest.approx(3, abs=0.05)


def test_tags_that_are_not_utf8_are_ignored(make_signal):
    samples = make_signal()
    content = encode_audio(samples, SAMPLE_RATE, "mp4", "aac", 64_000)
    assert b"Lavf" in content
    assert_same_recording(content.replace(b"Lavf", b"L\xe4\xff\xfe"), samples)


@pytest.mark.parametrize(
    "container",
    ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "VOC", "FLAC", "OGG", "MP3"],
)
def test_truncated_libsndfile_format_is_rejected(tmp_path, make_signal, container):
    content = encode_with_soundfile(make_signal(5), container)
    (tmp_path / "cut").write_bytes(content[: len(content) * 93 // 100])
    with pytest.raises(UserError, match="cut: truncated"):
        read_audio(tmp_path / "cut")


@pytest.mark.parametrize(("container", "codec"), CONTAINERS)
def test_truncated_container_is_rejected(make_signal, container, codec):
    content = encode_audio(make_signal(), SAMPLE_RATE, container, codec, 64_000)
    with pytest.raises(UserError, match="truncated"):
        read_audio(io.BytesIO(content[: len(content) * 7 // 10]))


def test_truncated_wav_on_a_pipe_is_rejected(make_signal, make_pipe):
    with pytest.raises(UserError, match=r"declares 64000 bytes; the file has 40000"):
        join_stream(make_pipe(encode_with_soundfile(make_signal())[:40_044]))


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
@pytest.mark.parametrize(("right_gain", "expected_gain"), [(-1, 1), (-0.8, 0.9)])
def test_antiphase_stereo_keeps_the_signal(
    make_signal, make_pipe, container, right_gain, expected_gain
):
    samples = make_signal()
    content = encode_with_soundfile(np.outer(samples, [1, right_gain]), container)
    for actual in (read_audio(io.BytesIO(content))[0], join_stream(make_pipe(content))):
        np.testing.assert_allclose(actual, expected_gain * samples, atol=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        (b"path,emotion\n" * 100, "expected audio in a format such as"),
        (encode_with_soundfile(np.zeros(0)), "contains no samples"),
        (
            encode_with_soundfile(np.array([0, np.nan]), subtype="FLOAT"),
            "contains samples that are NaN",
        ),
        (encode_with_soundfile(np.zeros(999)) * 2, "contains a second WAV file"),
        (encode_with_soundfile(np.zeros(9), sample_rate=10**9), "the sample rate is 1000000000 Hz"),
    ],
    ids=["empty", "lfs", "text", "no_samples", "nan", "two_files", "sample_rate"],
)
def test_invalid_file_is_rejected_by_name(tmp_path, make_pipe, content, message):
    (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(UserError, match=f"bad.wav: {message}"):
        read_audio(tmp_path / "bad.wav")
    with pytest.raises(UserError, match=f"<stream>: {message}"):
        join_stream(make_pipe(content))


@pytest.mark.parametrize(
    "template",
    [
        "ffconcat version 1.0\nfile other.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{path}\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_playlist_does_not_open_the_file_that_it_names(
    tmp_path, make_signal, monkeypatch, template
):
    monkeypatch.chdir(tmp_path)
    target = tmp_path / "other.aac"
    target.write_bytes(encode_audio(make_signal(), SAMPLE_RATE, "adts", "aac", 32_000))
    playlist = tmp_path / "list.m3u8"
    playlist.write_text(template.format(path=target))
    with av.open(playlist) as unrestricted:
        assert next(unrestricted.decode(audio=0)).samples
    with pytest.raises(UserError, match="expected audio"):
        read_audio(playlist)


def test_corrupted_file_gives_finite_samples_or_a_user_error(make_signal, make_pipe):
    generator = np.random.default_rng(0)
    samples, rejected_count = make_signal(0.3), 0
    for container, codec in [*CONTAINERS, ("wav", "pcm_s16le")]:
        content = np.frombuffer(
            encode_audio(samples, SAMPLE_RATE, container, codec, 64_000), np.uint8
        )
        for _ in range(8):
            corrupted = content.copy()
            corrupted[generator.integers(0, 80, 3)] = generator.integers(0, 256, 3)
            for source in (io.BytesIO(corrupted.tobytes()), make_pipe(corrupted.tobytes())):
                try:
                    assert np.isfinite(join_stream(source)).all()
                except UserError:
                    rejected_count += 1
    assert rejected_count > 20


def test_reading_wav_does_not_import_av(tmp_path, make_signal):
    (tmp_path / "a.wav").write_bytes(encode_with_soundfile(make_signal()))
    program = "import sys, serflow.audio as a; a.read_audio('a.wav'); print('av' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"False\n"
