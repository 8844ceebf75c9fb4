"""Download files. A file gets its name only once its checksum is verified."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3.util import Retry

from serflow.errors import UserError
from serflow.storage.atomic import write_atomically

USER_AGENT = "serflow (speech emotion recognition experiments)"  # Zenodo rejects that of requests
RETRY = Retry(
    total=5,
    connect=1,
    backoff_factor=1,
    status_forcelist=(403, 408, 429, 500, 502, 503, 504),
    raise_on_status=False,
    retry_after_max=300,
)
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 2**20


def download_archive(url: str, checksum: str, path: Path) -> None:
    """Download one file to `path`.

    Parameters
    ----------
    url
        An HTTP or HTTPS address.
    checksum
        `<algorithm>:<hexadecimal digits>`, or the digits of a SHA-256 hash.
    path
        The file to create.
    """
    with _create_session() as session:
        try:
            _download_file(session, url, checksum, path, show_progress=True)
        except UserError as error:
            raise UserError(f"{error}. Try again, or save that file as {path}.") from error


def download_directory(url: str, checksums: Mapping[str, str], directory: Path) -> None:
    """Download the files in `checksums` from under `url`. An interrupted download resumes."""
    partial_directory = directory.with_name(f"{directory.name}.incomplete")
    with _create_session() as session:
        for name, checksum in tqdm(checksums.items(), unit="file"):
            if not (path := partial_directory / name).exists():
                try:
                    _download_file(session, f"{url.rstrip('/')}/{name}", checksum, path)
                except UserError as error:
                    raise UserError(f"{error}. Run again to resume.") from error
    partial_directory.rename(directory)


def _create_session() -> requests.Session:
    session = requests.Session()
    session.headers["User-Agent"] = USER_AGENT
    for prefix in ("http://", "https://"):
        session.mount(prefix, HTTPAdapter(max_retries=RETRY))
    return session


def _download_file(
    session: requests.Session, url: str, checksum: str, path: Path, show_progress: bool = False
) -> None:
    algorithm, _, expected = checksum.lower().rpartition(":")
    if (algorithm := algorithm or "sha256") not in ("md5", "sha1", "sha256", "sha512"):
        raise UserError(f"expected an md5, sha1, sha256 or sha512 checksum, found {checksum!r}")
    hasher = hashlib.new(algorithm, usedforsecurity=False)
    try:
        with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            if not response.ok:
                status = f"HTTP {response.status_code} {response.reason}"
                raise UserError(f"could not download {url} ({status})")
            size = int(response.headers.get("Content-Length", 0))
            progress = tqdm(total=size, unit="B", unit_scale=True, disable=not show_progress)
            with progress, write_atomically(path) as partial_path, partial_path.open("wb") as file:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    hasher.update(chunk)
                    progress.update(file.write(chunk))
                if (actual := hasher.hexdigest()) != expected:
                    raise UserError(f"{url}: expected the checksum {checksum}, found {actual}")
    except requests.RequestException as error:
        raise UserError(f"could not download {url} ({type(error).__name__})") from error
