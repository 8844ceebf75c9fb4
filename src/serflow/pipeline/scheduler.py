"""Turn the stale artifacts of a target into jobs.

A job is a file, and its only declared output is a marker beside that file. Both are in a
directory of this invocation, so Snakemake runs every job that it is given, and deletes no result.
"""

import itertools
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from serflow.features.store import has_features
from serflow.pipeline import freshness, job_specs, layout, resources
from serflow.pipeline.job_specs import JobHeader, Resources
from serflow.pipeline.plan import FeatureFile, Plan
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS
from serflow.storage.specs import Fit, Run

logger = logging.getLogger(__name__)

_MAX_THREAD_COUNT = 4  # of the jobs that read audio or draw figures
_FIT_RULES = "index_corpus", "extract_features", "fit"


@dataclass
class Request:
    """The artifacts that a target needs."""

    fits: list[Fit] = field(default_factory=list)
    interpreted_runs: list[Run] = field(default_factory=list)
    condition_tests: list[tuple[Fit, str]] = field(default_factory=list)
    feature_files: list[FeatureFile] = field(default_factory=list)
    splits: list[tuple[str, str, int]] = field(default_factory=list)
    """(corpus, protocol, seed)."""
    corpora: list[str] = field(default_factory=list)

    @property
    def training_fits(self) -> list[Fit]:
        tested_fits = (fit for fit, _ in self.condition_tests)
        fits = [*self.fits, *tested_fits, *(Fit(run, 0) for run in self.interpreted_runs)]
        return list(dict.fromkeys(Fit(fit.run.training_run, fit.fold) for fit in fits))


class Scheduler:
    """Creates each job once, however many targets need it.

    Parameters
    ----------
    forced
        Names of rules and paths of results to rebuild although they are current.
    """

    def __init__(self, plan: Plan, capacity: resources.Capacity, forced: Collection[str] = ()):
        self.plan, self._capacity, self._forced = plan, capacity, {*forced}
        self._forced_paths = [Path(name) for name in forced if "/" in name]
        invocation = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self.directory = layout.LOG_DIRECTORY / invocation
        self._markers: dict[Any, Path | None] = {}  # by artifact; None if it is current
        self._job_numbers = itertools.count(1)
        self._thread_count = _MAX_THREAD_COUNT
        if not capacity.is_cluster:
            self._thread_count = min(capacity.slot_count, _MAX_THREAD_COUNT)

    def schedule_request(self, request: Request, target: str) -> list[Path]:
        """Create jobs for what is stale, and return the markers of all jobs that it needs."""
        plan, training_fits = self.plan, request.training_fits
        stale_fits = [fit for fit in training_fits if self._is_new_stale_fit(fit)]
        if training_fits:
            pending_count = len(stale_fits) + sum(bool(self._markers.get(f)) for f in training_fits)
            logger.info("%s: %d of %d fits to run", target, pending_count, len(training_fits))
        retrained = {*stale_fits, *(fit for fit in training_fits if self._markers.get(fit))}
        tests = [
            *((fit, "") for fit in request.fits if fit.run.is_transfer),
            *request.condition_tests,
        ]
        stale_tests = [test for test in tests if self._is_new_stale_test(*test, retrained)]
        stale_runs = [r for r in request.interpreted_runs if self._is_new_stale_run(r, retrained)]

        readers = [(run, "") for run in [*(fit.run for fit in stale_fits), *stale_runs]]
        readers += [(fit.run, condition) for fit, condition in stale_tests]
        files = {file.path: file for file in request.feature_files}
        for run, condition in dict.fromkeys(readers):
            files |= {file.path: file for file in self._list_files(run, condition).values()}
        splits = [
            *request.splits,
            *dict.fromkeys((f.run.corpus, *f.run[2:]) for f in training_fits),
        ]
        needed_corpora = {*request.corpora, *(file.corpus for file in files.values())}
        corpora = [*needed_corpora, *(fit.run.corpus for fit in [*request.fits, *training_fits])]
        for corpus in sorted({*corpora}):
            if corpus in needed_corpora or not plan.loader.needs_preparation(corpus):
                self._schedule_index(corpus, [split[1:] for split in splits if split[0] == corpus])
        self._schedule_features(files.values())
        self._schedule_fits(stale_fits, len(training_fits))
        self._schedule_tests(stale_tests)
        for run in stale_runs:
            self._schedule_interpretation(run)
        artifacts = [*corpora, *files, *training_fits, *tests, *request.interpreted_runs]
        return self._get_markers(artifacts)

    def schedule_report(self, name: str, dependencies: list[Path]) -> list[Path]:
        directory = layout.get_experiment_directory(name)
        if directory not in self._markers:
            is_forced = self._is_forced(["write_report"], directory)
            is_current = not (dependencies or is_forced) and freshness.is_report_current(
                self.plan, name
            )
            task = job_specs.ReportTask(config=self.plan.config.to_dict(), name=name)
            request = Resources(threads=self._thread_count, mem_mb=4000)
            marker = None if is_current else self.write_job(name, task, dependencies, request)
            self._markers[directory] = marker
        return self._get_markers([directory])

    def write_job(
        self, name: str, task: Any, dependencies: list[Path], request: Resources, **estimates: Any
    ) -> Path:
        """Write a job's file, and return the path of its marker."""
        directory = self.directory / task.rule
        directory.mkdir(parents=True, exist_ok=True)
        path = directory / f"{name}.{next(self._job_numbers)}.jsonl"
        header = JobHeader(dependencies=dependencies, resources=request, **estimates)
        body = task.model_dump_json(by_alias=True)
        path.write_text(f"{header.model_dump_json()}\n{body}\n", encoding="utf-8")
        return path.with_suffix(".done")

    def _is_forced(self, rules: Iterable[str], path: Path) -> bool:
        is_forced_path = any(other.is_relative_to(path) for other in self._forced_paths)
        return is_forced_path or not self._forced.isdisjoint(rules)

    def _get_markers(self, artifacts: Iterable[Any]) -> list[Path]:
        return list(dict.fromkeys(filter(None, map(self._markers.get, artifacts))))

    def _list_files(self, run: Run, condition: str = "") -> dict[str, FeatureFile]:
        return self.plan.list_feature_files(
            run.corpus, run.model, run.training_run.corpus, condition
        )

    def _is_fit_forced(self, fit: Fit) -> bool:
        return bool(self._forced) and self._is_forced(_FIT_RULES, layout.get_fit_directory(fit))

    def _is_new_stale_fit(self, fit: Fit) -> bool:
        if fit in self._markers:
            return False
        return self._is_fit_forced(fit) or not freshness.is_fit_current(self.plan, fit)

    def _is_new_stale_test(self, fit: Fit, condition: str, retrained: set[Fit]) -> bool:
        if (fit, condition) in self._markers:
            return False
        is_forced = self._is_forced(["test_model"], _get_test_directory(fit, condition))
        if is_forced or Fit(fit.run.training_run, fit.fold) in retrained:
            return True
        if condition:
            return not freshness.is_condition_test_current(self.plan, fit, condition)
        return not freshness.is_fit_current(self.plan, fit)

    def _is_new_stale_run(self, run: Run, retrained: set[Fit]) -> bool:
        if run in self._markers:
            return False
        is_forced = self._is_forced(["interpret"], layout.get_interpretation_directory(run))
        is_stale = is_forced or Fit(run, 0) in retrained
        return is_stale or not freshness.is_interpretation_current(self.plan, run)

    def _schedule_index(self, corpus: str, splits: list[tuple[str, int]]) -> None:
        plan, is_forced = (
            self.plan,
            self._is_forced(["index_corpus"], layout.get_index_path(corpus)),
        )
        if is_first := corpus not in self._markers:
            self._markers[corpus] = None
            for note in plan.load_corpus(corpus).notes:
                logger.warning("%s: %s", corpus, note)
        is_stale = is_first and (is_forced or not freshness.is_index_current(plan, corpus))
        stale_splits = [s for s in splits if not freshness.are_folds_current(plan, corpus, *s)]
        if is_stale or stale_splits:
            task = job_specs.IndexTask(
                config=plan.config.to_dict(), corpus=corpus, splits=stale_splits
            )
            request = Resources(threads=self._thread_count if is_first else 1)
            self._markers[corpus] = self.write_job(
                corpus, task, self._get_markers([corpus]), request
            )

    def _schedule_features(self, files: Iterable[FeatureFile]) -> None:
        plan, groups = self.plan, defaultdict(list)
        for file in (file for file in files if file.path not in self._markers):
            self._markers[file.path] = None
            extractor = FEATURE_EXTRACTORS.create_component(file.spec.settings)
            is_forced = self._is_forced(["extract_features"], file.path)
            if is_forced or not has_features(
                file.path, plan.load_corpus(file.corpus).source_index, file.spec
            ):
                extractor.check_packages()
                groups[file.corpus, extractor.uses_gpu, is_forced].append(file)
        for (corpus, has_encoder, is_forced), group in groups.items():
            dependencies = self._get_markers([corpus])
            if has_encoder and self._capacity.is_cluster:  # compute nodes may have no internet
                for spec in {file.path.stem: file.spec for file in group}.values():
                    download = job_specs.EncoderTask(spec=spec)
                    dependencies.append(self.write_job(corpus, download, [], Resources()))
            task = job_specs.FeaturesTask(
                config=plan.config.to_dict(),
                corpus=corpus,
                files={file.path: file.spec for file in group},
                is_forced=is_forced,
            )
            request = resources.request_feature_resources(plan, group, self._thread_count)
            marker = self.write_job(corpus, task, dependencies, request)
            self._markers |= {file.path: marker for file in group}

    def _schedule_fits(self, fits: list[Fit], total_count: int) -> None:
        plan, capacity, compute = self.plan, self._capacity, self.plan.config.compute
        sets = defaultdict(list)
        for fit in fits:
            sets[fit.run.corpus, fit.run.model, self._is_fit_forced(fit)].append(fit)
        has_gpu = compute.gpu is True or bool(compute.gpu and capacity.local_gpu_count)
        estimates = [resources.estimate_fit(plan, *key[:2], has_gpu) for key in sets]
        sizes = [len(members) for members in sets.values()]
        counts = resources.choose_group_counts(sizes, estimates, compute.group_size, capacity)
        for (corpus, model, is_forced), estimate, count in zip(
            sets, estimates, counts, strict=True
        ):
            ESTIMATORS.create_component(plan.config.models[model].network).check_packages()
            for group in resources.split_evenly(sets[corpus, model, is_forced], count):
                runs = [
                    job_specs.RunTask(
                        spec=plan.build_run_spec(run),
                        folds=[fit.fold for fit in members],
                        folds_digest=self._get_folds_digest(run),
                    )
                    for run, members in itertools.groupby(group, lambda fit: fit.run)
                ]
                splitters = {f.run.protocol: plan.config.protocols[f.run.protocol] for f in group}
                fields, dependencies = self._build_corpus_fields(group[0].run)
                marker = self.write_job(
                    f"{corpus}.{model}",
                    job_specs.FitGroupTask(
                        **fields, runs=runs, splitters=splitters, is_forced=is_forced
                    ),
                    dependencies,
                    resources.request_fit_resources(
                        plan, estimate, len(group), total_count, capacity
                    ),
                    estimated_seconds=len(group) * estimate.seconds,
                    fit_count=len(group),
                )
                self._markers |= dict.fromkeys(group, marker)

    def _schedule_tests(self, tests: list[tuple[Fit, str]]) -> None:
        plan, groups = self.plan, defaultdict(list)
        for fit, condition in tests:
            groups[fit.run.corpus, fit.run.model, fit.run.training_run.corpus, condition].append(
                fit
            )
        for (corpus, model, _, condition), fits in groups.items():
            model_fits = [Fit(fit.run.training_run, fit.fold) for fit in fits]
            entries = [
                job_specs.ModelTest(
                    spec=plan.build_condition_spec(fit, condition)
                    if condition
                    else plan.build_fit_spec(fit),
                    model_spec=plan.build_fit_spec(model_fit),
                    folds_digest=self._get_folds_digest(fit.run),
                    output_directory=_get_test_directory(fit, condition),
                )
                for fit, model_fit in zip(fits, model_fits, strict=True)
            ]
            fields, dependencies = self._build_corpus_fields(fits[0].run, condition)
            marker = self.write_job(
                f"{corpus}.{model}",
                job_specs.ModelTestTask(**fields, tests=entries),
                dependencies + self._get_markers(model_fits),
                resources.request_test_resources(plan, corpus, model, len(fits)),
            )
            self._markers |= {(fit, condition): marker for fit in fits}

    def _schedule_interpretation(self, run: Run) -> None:
        fields, dependencies = self._build_corpus_fields(run)
        spec, digest = self.plan.build_interpretation_spec(run), self._get_folds_digest(run)
        self._markers[run] = self.write_job(
            f"{run.corpus}.{run.model}",
            job_specs.InterpretationTask(**fields, spec=spec, folds_digest=digest),
            dependencies + self._get_markers([Fit(run, 0)]),
            resources.request_test_resources(self.plan, run.corpus, run.model, pass_count=20),
        )

    def _get_folds_digest(self, run: Run) -> str:
        return self.plan.summarize_folds(run.corpus, run.protocol, run.seed).digest

    def _build_corpus_fields(
        self, run: Run, condition: str = ""
    ) -> tuple[dict[str, Any], list[Path]]:
        """Return the fields of a `CorpusTask`, and the markers of its inputs."""
        corpus, files = self.plan.load_corpus(run.corpus), self._list_files(run, condition)
        names = "display_name", "description", "alteration", "speaker_folds"
        fields = {
            "compute": self.plan.config.compute,
            "corpus": run.corpus,
            "corpus_fields": {name: getattr(corpus, name) for name in names},
            "features": {name: (file.path, file.spec) for name, file in files.items()},
        }
        return fields, self._get_markers([run.corpus, *(file.path for file in files.values())])


def _get_test_directory(fit: Fit, condition: str) -> Path:
    return (
        layout.get_condition_directory(fit, condition)
        if condition
        else layout.get_fit_directory(fit)
    )
