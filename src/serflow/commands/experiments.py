"""The commands `serflow run`, `serflow status` and `serflow list`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from serflow.config.schema import Config

Section = Literal["experiments", "models", "corpora", "features", "protocols"]
ConfigFiles = Annotated[list[Path] | None, typer.Option("--configfile", help="Your config files.")]


def run_target(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[TARGET] [SNAKEMAKE OPTIONS]", show_default=False)
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show Snakemake's output in place of the progress.")
    ] = False,
) -> None:
    """Build TARGET: demo (the default), quickstart, paper, figures, or an experiment's name.

    Other options go to Snakemake, such as --configfile mine.yaml, --dry-run or --profile slurm.
    All cores are used by default.
    """
    from serflow.pipeline.launcher import run_workflow

    raise typer.Exit(run_workflow(arguments or [], verbose))


def print_status(
    context: typer.Context, target: Annotated[str, typer.Argument()], configfile: ConfigFiles = None
) -> None:
    """Count the finished, running, failed and remaining fits of TARGET."""
    from serflow.pipeline.plan import Plan
    from serflow.pipeline.status import format_status

    print(format_status(Plan(_load_config(configfile, context)), target))


def list_entries(
    context: typer.Context,
    section: Annotated[Section, typer.Argument()] = "experiments",
    configfile: ConfigFiles = None,
) -> None:
    """List the experiments, models, corpora, features or protocols."""
    entries = dict(_describe_entries(_load_config(configfile, context), section))
    width = max(map(len, entries))
    for name, description in entries.items():
        print(f"{name:{width}}  {description}".rstrip())


def _load_config(paths: list[Path] | None, context: typer.Context) -> "Config":
    """The extra arguments are further files, as in `--configfile a.yaml b.yaml`."""
    from serflow.config.files import read_config_files
    from serflow.config.loading import load_config

    return load_config(read_config_files([*(paths or []), *map(Path, context.args)]))


def _describe_entries(config: "Config", section: Section) -> Iterator[tuple[str, str]]:
    from serflow.corpora.loading import CorpusLoader
    from serflow.pipeline.layout import SYNTHETIC_DIRECTORY
    from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS, SPLITTERS

    loader = CorpusLoader(config, None, SYNTHETIC_DIRECTORY, thread_count=1)
    for name, entry in getattr(config, section).items():
        if section == "experiments":
            yield name, entry.title or f"{', '.join(entry.models)} on {', '.join(entry.corpora)}"
        elif section == "models":
            estimator = (
                ESTIMATORS.create_component(entry.network).format_description().partition(" (")[0]
            )
            title = f"{entry.display_name}: " if entry.display_name else ""
            yield name, f"{title}{estimator} on {' + '.join(entry.feature_names)}"
        elif section == "corpora":
            state = "present" if loader.is_available(name) else "not found"
            state = "obtained on first use" if loader.needs_preparation(name) else state
            yield name, f"{loader.get_display_name(name)} ({state})"
        else:
            yield (
                name,
                (SPLITTERS if section == "protocols" else FEATURE_EXTRACTORS)
                .create_component(entry)
                .format_description(),
            )
    if section == "protocols":
        yield "cross_corpus", "train on all of one corpus, and test on each other corpus"
