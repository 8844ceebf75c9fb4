"""JSON files that carry their own checksum, so that a damaged one is detected and rebuilt."""

import json
import logging
from pathlib import Path
from typing import Any

from serflow.corpora.duplicates import FINGERPRINT_VERSION
from serflow.storage.atomic import write_text
from serflow.storage.digests import compute_digest

CACHE_VERSION = 1  # raise it when the decoded samples of any file change
_LOGGER = logging.getLogger(__name__)


class CacheFile:
    """The cached mapping for `key` in `directory`. Without a directory, it is always empty."""

    def __init__(self, directory: Path | None, key: list[str]) -> None:
        name = compute_digest([CACHE_VERSION, FINGERPRINT_VERSION, *key])
        self._path = directory / f"{name}.cache" if directory else None

    def read_values(self) -> dict[str, Any]:
        if not self._path or not self._path.exists():
            return {}
        checksum, _, content = self._path.read_bytes().partition(b"\n")
        if checksum != compute_digest(content).encode():
            _LOGGER.warning("The cache file %s is damaged, and will be rebuilt.", self._path)
            return {}
        return json.loads(content)

    def write_values(self, values: dict[str, Any]) -> None:
        if self._path:
            content = json.dumps(values, separators=(",", ":"))
            write_text(self._path, f"{compute_digest(content.encode())}\n{content}")
