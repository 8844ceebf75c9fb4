"""The schema of the sections `corpora` and `protocols`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, SerializeAsAny, model_validator

from serflow.config.base import ClipSeconds, ComponentConfig, ConfigModel, Names, UserPath
from serflow.registry import SPLITTERS

CROSS_CORPUS = "cross_corpus"  # stands for one protocol from_<corpus> per other corpus
TRANSFER_PREFIX = "from_"
WHOLE_CORPUS = "all"

ColumnRole = Literal["path", "emotion", "speaker", "split", "start", "end"]


class CorpusConfig(ConfigModel):
    path: UserPath | None = None
    """A directory, zip or manifest."""
    layout: str | None = None
    """The built-in corpus whose file names identify the clips."""
    display_name: str = ""
    """The name in tables and figures."""
    clip_seconds: ClipSeconds | None = None
    """Seconds to which clips are padded or cropped for frame-level features. By default 95% of
    the clips fit, up to 30 s."""
    url: str | None = None
    """The address of a built-in corpus: a zip archive, or without `checksum` a directory."""
    checksum: str | None = None
    """The archive's checksum, such as `sha256:...`."""
    columns: dict[ColumnRole, str | None] = {}
    """The manifest's header for `path`, `emotion`, `speaker`, `split`, `start` or `end`.
    `null` means that the manifest has no such column."""
    audio_directory: UserPath | None = None
    """The directory that the manifest's relative paths start in."""
    pattern: str | None = None
    """A template of the paths that contains the labels, such as `{emotion}/{speaker}_*.wav`."""
    label_map: dict[str, str | None] = {}
    """New names of classes; `null` drops a class."""
    filter: dict[str, Names] = {}
    """For any column, the values of the clips to keep."""
    pool: Names = []
    """Corpora to combine. The column `source_corpus` has each clip's corpus."""

    @model_validator(mode="after")
    def _check_source_keys(self) -> Self:
        """Each of these keys selects another reader, which would ignore the others."""
        manifest_key = "columns" if self.columns else "audio_directory"
        keys = [key for key in ("pool", "layout", "pattern", manifest_key) if getattr(self, key)]
        if self.pool and self.path:
            keys.append("path")
        if len(keys) > 1:
            raise ValueError(f"expected only one of {' and '.join(keys)}")
        return self


class SplitterConfig(ComponentConfig):
    display_name: str = ""
    """The name in tables and figures."""


AnySplitterConfig = Annotated[
    SerializeAsAny[SplitterConfig], BeforeValidator(SPLITTERS.parse_config)
]
