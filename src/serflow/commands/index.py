"""The command `serflow index`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from serflow.errors import UserError, format_unknown_name, raise_if_problems
from serflow.registry import CORPUS_READERS

EMOTION_DIRECTORIES = "folders"
_LAYOUTS = [*CORPUS_READERS.kinds, EMOTION_DIRECTORIES]
_MAX_THREAD_COUNT = 4


def index_corpus(
    source: Annotated[
        Path,
        typer.Argument(help="A directory, a zip file, or a CSV, JSON Lines or .xlsx manifest."),
    ],
    layout: Annotated[
        str | None,
        typer.Option(
            "--as",
            help=f"One of {', '.join(_LAYOUTS)}. The last is one directory per emotion. "
            "By default the file names decide.",
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(help="The manifest's headers, such as path=FileName,emotion=EmoClass."),
    ] = None,
    audio_directory: Annotated[
        Path | None, typer.Option(help="The directory that the manifest's paths start in.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="Labels in the paths, such as '{emotion}/{speaker}_*.wav'.")
    ] = None,
    label_map: Annotated[
        list[str] | None,
        typer.Option(help="New class names, such as excited=happy,other=null. null drops a class."),
    ] = None,
    conditions: Annotated[
        list[str] | None,
        typer.Option("--filter", help="The clips to keep, such as gender=female or session=1,2."),
    ] = None,
) -> None:
    """Check a corpus, and write its index to stdout as CSV."""
    from pydantic import ValidationError

    from serflow.config.corpus import CorpusConfig
    from serflow.config.loading import format_error
    from serflow.corpora.building import build_corpus
    from serflow.corpora.directories import EmotionDirectoryReader
    from serflow.corpora.index import format_index
    from serflow.corpora.layouts import guess_layout, select_reader
    from serflow.corpora.manifest import is_manifest
    from serflow.corpora.summary import format_summary

    if layout and (layout := layout.lower()) not in _LAYOUTS:
        raise UserError(f"--as: {format_unknown_name('layout', layout, _LAYOUTS)}")
    has_layout = layout or pattern or columns or audio_directory or is_manifest(source)
    if not has_layout and source.exists():
        layout = guess_layout(source)
    values: dict[str, Any] = {
        "path": source,
        "layout": None if layout == EMOTION_DIRECTORIES else layout,
        "columns": _parse_mapping("--columns", columns),
        "audio_directory": audio_directory,
        "pattern": pattern,
        "label_map": _parse_mapping("--label-map", label_map),
        "filter": _parse_lists("--filter", conditions),
    }
    try:
        config = CorpusConfig.model_validate(values)
    except ValidationError as error:
        raise_if_problems("options", [*map(format_error, error.errors())])
    reader = select_reader("", config)
    if layout == EMOTION_DIRECTORIES and not is_manifest(source):
        reader = EmotionDirectoryReader(config)
    thread_count = min(_MAX_THREAD_COUNT, os.cpu_count() or 1)
    corpus = build_corpus(reader.display_name or str(source), reader, source, None, thread_count)
    sys.stdout.write(format_index(corpus.index))
    typer.echo(format_summary(corpus), err=True)
    if corpus.integrity_errors:
        raise UserError(f"{source}: {'; '.join(corpus.integrity_errors)}")


def _parse_lists(option: str, arguments: list[str] | None) -> dict[str, list[str]]:
    """Parse `a=1,2,b=3`, in one argument or several, as {"a": ["1", "2"], "b": ["3"]}."""
    lists: dict[str, list[str]] = {}
    for argument in arguments or []:
        if "=" not in argument.split(",")[0]:
            raise UserError(f"{option}: expected NAME=VALUE, found {argument!r}")
        for item in argument.split(","):
            name, separator, value = item.rpartition("=")
            if separator:
                values = lists.setdefault(name.strip(), [])
            values.append(value.strip())
    return lists


def _parse_mapping(option: str, arguments: list[str] | None) -> dict[str, str | None]:
    mapping = {}
    for name, values in _parse_lists(option, arguments).items():
        if len(values) > 1:
            raise UserError(f"{option}: expected one value for {name}, found {', '.join(values)}")
        mapping[name] = None if values[0] in ("", "null") else values[0]
    return mapping
