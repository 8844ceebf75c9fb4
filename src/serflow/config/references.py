"""Check that the names in a config exist, and that the components fit together."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator

from serflow.config.base import NAME_PATTERN
from serflow.config.corpus import CROSS_CORPUS, TRANSFER_PREFIX
from serflow.config.experiment import ExperimentConfig
from serflow.config.model import ModelConfig
from serflow.config.schema import Config
from serflow.config.trials import list_trials
from serflow.errors import UserError, format_unknown_name
from serflow.registry import (
    CORPUS_READERS,
    ESTIMATORS,
    FEATURE_EXTRACTORS,
    FEATURE_MAP_ITEMS,
    INTERPRETATION_ITEMS,
    REPORT_ITEMS,
)

RULE_NAMES = {
    *("figures", "reference", "reproduce", "index_corpus", "download_encoder", "extract_features"),
    *("fit", "test_model", "interpret", "write_report", "update_reference"),
    *("result_file", "report_files"),
}


def find_reference_errors(config: Config) -> Iterator[str]:
    """Yield a message for each invalid name or combination."""
    for section in ("corpora", "protocols", "features", "models", "conditions", "experiments"):
        for name in getattr(config, section):
            if not re.fullmatch(NAME_PATTERN, name):
                yield f"{section}: expected a name of letters, digits, _ . and -, found {name!r}"
    for name in config.protocols:
        if name == CROSS_CORPUS or name.startswith(TRANSFER_PREFIX):
            yield f"protocols.{name}: this name is reserved for cross-corpus runs"
    for name, corpus in config.corpora.items():
        location, built_in = f"corpora.{name}", CORPUS_READERS.kinds
        yield from _check_names(location, "layout", [corpus.layout], built_in)
        yield from _check_names(location, "corpus", corpus.pool, config.corpora)
        if name not in built_in and not (corpus.path or corpus.pool):
            message = format_unknown_name("built-in corpus", name, built_in)
            yield f"{location}: no path, and {message}"
    for name, model in config.models.items():
        try:
            candidates = [model, *(trial for _, trial in list_trials(model))]
        except UserError as error:
            yield f"models.{name}.search: {error}"
            continue
        errors = (_check_model(f"models.{name}", candidate, config) for candidate in candidates)
        yield from dict.fromkeys(itertools.chain(*errors))
    if "clean" in config.conditions:
        yield "conditions.clean: this name is reserved for the unchanged clips"
    for name, corpora in config.developed_on.items():
        yield from _check_names("developed_on", "model", [name], config.models)
        yield from _check_names(f"developed_on.{name}", "corpus", corpora, config.corpora)
    for name, experiment in config.experiments.items():
        yield from _check_experiment(f"experiments.{name}", experiment, config)
        if name in RULE_NAMES:
            yield f"experiments.{name}: this name is reserved for a rule of the workflow"
    yield from _check_names("reproduce", "experiment", config.reproduce, config.experiments)


def _check_model(location: str, model: ModelConfig, config: Config) -> Iterator[str]:
    yield from _check_names(location, "features", model.feature_names, config.features)
    if not {*model.feature_names} <= {*config.features}:
        return
    feature_config = config.get_feature_config(model.feature_names)
    kind, extractor = feature_config.kind, FEATURE_EXTRACTORS.create_component(feature_config)
    for part in extractor.list_parts() if len(model.feature_names) > 1 else ():
        if part.estimate_shape(None)[0] > 1 and not part.user_file:
            actual = part.config.kind
            yield f"{location}: a list of features requires one vector per clip, found {actual}"
    if not (training := model.network_training):
        return
    if training.crop and not extractor.is_frame_level:
        yield f"{location}: training.crop requires frame-level features, found {kind}"
    if training.warp and not extractor.supports_warp:
        yield f"{location}: training.warp requires spectral features such as mfcc, found {kind}"


def _check_experiment(location: str, experiment: ExperimentConfig, config: Config) -> Iterator[str]:
    simple_names = [name for name, other in config.experiments.items() if not other.parts]
    transfer_names = [CROSS_CORPUS, *(TRANSFER_PREFIX + name for name in experiment.corpora)]
    protocol_names = [*config.protocols, *transfer_names]
    item_names = [*experiment.show, *experiment.counterparts]
    yield from _check_names(location, "part", experiment.parts, simple_names)
    yield from _check_names(location, "corpus", experiment.corpora, config.corpora)
    yield from _check_names(location, "model", experiment.models, config.models)
    yield from _check_names(location, "protocol", experiment.protocols, protocol_names)
    yield from _check_names(location, "baseline", [experiment.baseline], experiment.models)
    yield from _check_names(location, "report item", item_names, REPORT_ITEMS.kinds)
    yield from _check_names(location, "condition", experiment.test_conditions, config.conditions)
    for name in experiment.protocols:
        if name in transfer_names and len(experiment.corpora) < 2:
            yield f"{location}: the protocol {name} requires two corpora or more"


def find_interpretation_errors(name: str, config: Config) -> Iterator[str]:
    """Check a requested experiment. A built-in one may name a model that the user has replaced."""
    experiment = config.experiments[name]
    model, protocol = config.models[experiment.models[0]], experiment.protocols[0]
    if items := sorted(FEATURE_MAP_ITEMS & {*experiment.show}):
        is_cropped = model.network_training and model.network_training.crop
        if is_cropped or not ESTIMATORS.load(model.network.kind).has_feature_maps:
            yield f"experiments.{name}: {items} require a GM-TCNet without crop as the first model"
    has_test_fold = protocol in config.protocols and config.protocols[protocol].kind != "all"
    if (items := sorted(INTERPRETATION_ITEMS & {*experiment.show})) and not has_test_fold:
        yield f"experiments.{name}: {items} require a first protocol with a test fold"


def _check_names(
    location: str, kind: str, names: Iterable[str | None], valid_names: Collection[str]
) -> Iterator[str]:
    for name in names:
        if name is not None and name not in valid_names:
            yield f"{location}: {format_unknown_name(kind, name, valid_names)}"
