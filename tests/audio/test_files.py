"""Listing of directories and zip files, path resolution and file signatures."""

import io
import unicodedata
import zipfile

import numpy as np
import pytest
import soundfile

from serflow.audio import (
    find_archive,
    find_audio_files,
    get_file_signature,
    read_audio,
    resolve_path,
)
from serflow.audio.encoding import encode_audio
from serflow.errors import UserError


@pytest.fixture
def wav_content():
    content = io.BytesIO()
    soundfile.write(content, np.linspace(-0.5, 0.5, 3200), 16_000, format="WAV")
    return content.getvalue()


def write_directory(path, contents):
    for name, content in contents.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def write_zip(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("write_source", [write_directory, write_zip])
def test_audio_is_found_by_suffix_or_content(tmp_path, make_signal, wav_content, write_source):
    codecs = {
        "wav": "pcm_s16le",
        "aiff": "pcm_s16be",
        "caf": "alac",
        "flac": "flac",
        "ogg": "libopus",
        "webm": "libopus",
        "asf": "wmav2",
        "mp3": "libmp3lame",
    } | dict.fromkeys(["mp4", "mov", "adts", "mpegts", "flv"], "aac")
    audio = {
        f"sad/{container}_{suffix}": encode_audio(
            make_signal(0.3), 16_000, container, codec, 32_000
        )
        for container, codec in codecs.items()
        for suffix in ("blob", "take.001")
    }
    audio |= {"a.WAV": wav_content, "broken.webm": b"", "broken.mp4": b"text"}
    others = {
        "notes.txt": "Good take".encode("utf-16"),
        "labels.csv": b"ID3,emotion\n",
        "player.ts": b"Global" * 100,
        "photo.heic": b"\0\0\0\x18ftypheic",
        "photo.jpg": b"\xff\xd8\xff\xe0",
        "photo.webp": b"RIFF\0\0\0\0WEBP",
        "README": b"",
        ".trash/a.wav": wav_content,
        "sad/._a.wav": wav_content,
        "__MACOSX/a.wav": wav_content,
    }
    source = write_source(tmp_path / "corpus.zip", audio | others)
    assert find_audio_files(source) == sorted(source / name for name in audio)


def test_symbolic_links_are_followed_without_cycles(tmp_path, wav_content):
    write_directory(tmp_path, {"corpus/a.wav": wav_content, "elsewhere/b.wav": wav_content})
    corpus = tmp_path / "corpus"
    (corpus / "linked").symlink_to(tmp_path / "elsewhere")
    (corpus / "cycle").symlink_to(corpus)
    assert find_audio_files(corpus) == [corpus / "a.wav", corpus / "linked/b.wav"]


def test_zip_is_read_without_extraction(tmp_path, wav_content):
    names = ("../out.wav", "/top/b.wav", "sad\\c.wav", "directory.wav/")
    archive = write_zip(
        tmp_path / "c.zip", {name: b"" if name.endswith("/") else wav_content for name in names}
    )
    paths = find_audio_files(archive)
    assert paths == [archive / "sad/c.wav", archive / "top/b.wav"]
    assert [len(read_audio(path)[0]) for path in paths] == [3200, 3200]
    assert [find_archive(path) for path in (paths[0], archive)] == [archive, None]
    assert list(tmp_path.rglob("*")) == [archive]


@pytest.mark.parametrize(
    ("name", "encoding"), [("Ärger", "utf-8"), ("悲伤", "utf-8"), ("Ärger", "cp437")]
)
def test_zip_name_without_the_utf8_flag_is_decoded(tmp_path, wav_content, name, encoding):
    placeholder = "Q" * len(name.encode(encoding))
    archive = write_zip(tmp_path / "c.zip", {f"{placeholder}/a.wav": wav_content})
    archive.write_bytes(archive.read_bytes().replace(placeholder.encode(), name.encode(encoding)))
    assert find_audio_files(archive) == [archive / name / "a.wav"]
    assert len(read_audio(archive / name / "a.wav")[0]) == 3200


@pytest.mark.parametrize("write_source", [write_directory, write_zip])
@pytest.mark.parametrize(("stored_form", "typed_form"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_path_is_resolved_across_unicode_forms(
    tmp_path, wav_content, write_source, stored_form, typed_form
):
    stored, typed = (
        unicodedata.normalize(form, "Ärger/é.wav") for form in (stored_form, typed_form)
    )
    source = write_source(tmp_path / "émotions.zip", {stored: wav_content})
    assert len(read_audio(resolve_path(source / typed))[0]) == 3200
    missing = (source / typed).with_name("ü.wav")
    assert resolve_path(missing) == missing


def test_invalid_zip_or_member_is_named(tmp_path, wav_content):
    archive = write_zip(tmp_path / "c.zip", {"a.wav": wav_content})
    with pytest.raises(UserError, match=r"c\.zip/b\.wav: no such file in the archive"):
        read_audio(archive / "b.wav")
    content = archive.read_bytes()
    corrupt = write_directory(
        tmp_path,
        {"corrupt.zip": content[:200] + bytes(50) + content[250:], "cut.zip": content[:200]},
    )
    with pytest.raises(UserError, match=r"corrupt\.zip/a\.wav: cannot be read from the archive"):
        read_audio(corrupt / "corrupt.zip/a.wav")
    with pytest.raises(UserError, match=r"cut\.zip: expected a complete zip archive"):
        find_audio_files(tmp_path / "cut.zip")


def test_zip_limits_are_stated(tmp_path, wav_content, monkeypatch):
    monkeypatch.setattr("serflow.audio.sources.MAX_CLIP_BYTES", 1000)
    with pytest.raises(UserError, match=r"a\.wav: exceeds the limit"):
        read_audio(write_zip(tmp_path / "member.zip", {"a.wav": wav_content}) / "a.wav")
    monkeypatch.setattr("serflow.audio.archives.MAX_ARCHIVE_BYTES", 1000)
    with pytest.raises(UserError, match=r"total\.zip: unpacks to .* the limit is"):
        find_audio_files(write_zip(tmp_path / "total.zip", {"a.wav": wav_content}))


def test_signature_of_a_file_follows_its_status(tmp_path):
    path = write_directory(tmp_path, {"a.wav": b"abc"}) / "a.wav"
    assert get_file_signature(path) == [3, path.stat().st_mtime_ns, path.stat().st_ctime_ns]
    assert get_file_signature(tmp_path / "b.wav") == []


def test_signature_of_a_member_changes_only_with_its_content(tmp_path):
    archive = write_zip(tmp_path / "c.zip", {"a.wav": b"123456789", "b.wav": b"old"})
    old_signature = get_file_signature(archive / "b.wav")
    write_zip(archive, {"a.wav": b"123456789", "b.wav": b"new", "c.wav": b""})
    assert get_file_signature(archive / "a.wav") == [0xCBF43926, 9]  # the CRC-32 check value
    assert get_file_signature(archive / "b.wav") not in ([], old_signature)
    assert get_file_signature(archive / "d.wav") == []
