import hashlib
import http.server
import io
import threading
import zipfile
from pathlib import Path

import pytest
from urllib3.util import retry

from serflow.corpora.builtin.nemo import NemoReader
from serflow.corpora.download import download_archive
from serflow.errors import UserError


class Handler(http.server.BaseHTTPRequestHandler):
    """Sends the server's queued error statuses first, and then its files."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        content = self.server.files.get(self.path, b"")
        self.send_response(
            self.server.statuses.pop() if self.server.statuses else 200 if content else 404
        )
        self.send_header("Retry-After", "7")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.statuses, server.requests, server.delays = {}, [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(retry.time, "sleep", server.delays.append)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def compute_checksum(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def test_failed_download_leaves_no_file(server, tmp_path):
    arguments = f"{server.url}/a.zip", compute_checksum(b"whole"), tmp_path / "a.zip"
    with pytest.raises(UserError, match=r"HTTP 404 Not Found.*save that file as"):
        download_archive(*arguments)
    server.files["/a.zip"] = b"who"
    with pytest.raises(UserError, match="expected the checksum sha256:"):
        download_archive(*arguments)
    assert not [*tmp_path.iterdir()]


def test_download_retries_after_the_requested_delay(server, tmp_path):
    server.files["/a.zip"], server.statuses = b"whole", [403, 429]
    arguments = (
        f"{server.url}/a.zip",
        f"md5:{hashlib.md5(b'whole').hexdigest()}",
        tmp_path / "a.zip",
    )
    download_archive(*arguments)
    assert (tmp_path / "a.zip").read_bytes() == b"whole"
    assert server.delays == [7, 7]
    assert {agent.split()[0] for _, agent in server.requests} == {"serflow"}
    server.statuses = [429] * 9
    with pytest.raises(UserError, match="HTTP 429 Too Many Requests"):
        download_archive(*arguments)


def test_archive_is_downloaded_once_with_its_terms(directory, server, caplog):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for clip_id in ("03a01Fa", "03a01Nc"):
            archive.write(directory.write_clip(f"emodb/wav/{clip_id}.wav"))
    server.files["/a.zip"] = content.getvalue()
    source = {"url": f"{server.url}/a.zip", "checksum": compute_checksum(content.getvalue())}
    loader = directory.create_loader(emodb=source)
    assert loader.needs_preparation("emodb")
    assert len(loader.load("emodb").index) == 535
    for _ in range(2):
        loader.prepare_corpus("emodb")
    assert len(server.requests) == 1
    assert "CC BY 4.0" in caplog.text
    with pytest.raises(UserError, match=r"data/downloads/emodb\.zip: 533 of .* missing"):
        loader.load("emodb")


def test_download_of_single_files_resumes(directory, server, monkeypatch):
    checksums = {"a.wav": compute_checksum(b"a"), "b.wav": compute_checksum(b"b")}
    assert len(NemoReader.list_file_checksums(NemoReader(None))) == 4481
    monkeypatch.setattr(NemoReader, "list_file_checksums", lambda self: checksums)
    loader = directory.create_loader(nemo={"url": f"{server.url}/samples/"})
    server.files["/samples/a.wav"] = b"a"
    with pytest.raises(UserError, match=r"b\.wav \(HTTP 404"):
        loader.prepare_corpus("nemo")
    assert loader.needs_preparation("nemo")
    server.files["/samples/b.wav"] = b"b"
    loader.prepare_corpus("nemo")
    assert [path[-5:] for path, _ in server.requests] == ["a.wav", "b.wav", "b.wav"]
    assert Path("data/downloads/nemo/b.wav").read_bytes() == b"b"
    assert not loader.needs_preparation("nemo")
