"""The methods text and its references, from the settings that the fits recorded."""

from collections.abc import Iterator

from serflow.config.corpus import TRANSFER_PREFIX
from serflow.config.model import ModelConfig, TrainingConfig
from serflow.evaluation.bootstrap import RESAMPLE_COUNT
from serflow.registry import ESTIMATORS, FEATURE_EXTRACTORS, SPLITTERS
from serflow.report.context import ReportContext
from serflow.report.labels import (
    SHARED_MARK,
    Labels,
    format_setting,
    format_setting_value,
    join_words,
)
from serflow.storage.provenance import FitProvenance
from serflow.storage.specs import FitSpec


def format_methods(context: ReportContext, labels: Labels) -> list[str]:
    """Return the paragraphs: corpora, protocols, one per model, and the computation."""
    fits = context.records.fits
    corpora = [
        _describe_corpus(labels.corpus[name], list(group))
        for name, group in fits.groupby("corpus", sort=False).provenance
    ]
    protocol_names = sorted({*fits.protocol}, key=lambda x: (x.startswith(TRANSFER_PREFIX), x))
    protocols = (_describe_protocol(name, context, labels) for name in protocol_names)
    versions = sorted({f"{k} {v}" for versions in fits.versions for k, v in versions.items()})
    devices = sorted({*(fits.backend + " on " + fits.device)})
    seeds = [str(seed) for seed in sorted({*fits.seed})]
    return [
        " ".join(corpora),
        " ".join(dict.fromkeys(protocols)),
        *_describe_models(_list_model_specs(context), labels),
        "Scores pool the test folds of a run, and are averaged over seeds. Their intervals are the "
        f"middle 95% of {RESAMPLE_COUNT:,} bootstrap resamples of the clips, or of the speakers or "
        f"groups that a protocol holds out. Seeds: {join_words(seeds)}. The {len(fits):,} fits ran "
        f"with {join_words(devices)} ({', '.join(versions)}).",
    ]


def list_citations(context: ReportContext) -> list[str]:
    """Return the BibTeX of the corpora, features and estimators that the records use."""
    citations = [context.corpora[name].citation for name in context.records.fits.corpus.unique()]
    for spec in _list_model_specs(context):
        citations.append(ESTIMATORS.create_component(spec.model.network).get_citation())
        citations.append(FEATURE_EXTRACTORS.create_component(spec.features.settings).get_citation())
    # A pool or a concatenation of features cites several works.
    entries = (entry.strip() for text in citations for entry in f"\n{text}".split("\n@")[1:])
    return [f"@{entry}" for entry in dict.fromkeys(entries)]


def _list_model_specs(context: ReportContext) -> list[FitSpec]:
    specs = {spec.name: spec for spec in context.records.fits.drop_duplicates("model").settings}
    names = (
        name for part in context.parts.values() for name in (part.baseline_model, *part.models)
    )
    return [specs[name] for name in dict.fromkeys(names) if name in specs]


def _describe_corpus(name: str, fits: list[FitProvenance]) -> str:
    fit = max(
        fits, key=lambda fit: bool(fit.settings.features.clip_seconds and not fit.settings.source)
    )
    data, seconds = fit.data, fit.settings.features.clip_seconds
    text = f"The corpus {name} has {data.clips:,} clips of {len(data.classes)} emotions"
    if data.speakers:
        text += f" by {data.speakers:,} speakers"
    if seconds:
        text += (
            f"; for frame-level features they were padded or cropped to {seconds:.2f} s, which "
            f"cropped {data.cropped_clips:,} clips and {data.cropped_share:.1%} of the audio"
        )
    return f"{text}."


def _describe_protocol(name: str, context: ReportContext, labels: Labels) -> str:
    if name.startswith(TRANSFER_PREFIX):
        return (
            "Across corpora, a model is trained on one whole corpus, and tested on the emotions "
            "that it shares with another."
        )
    text = SPLITTERS.create_component(context.config.protocols[name]).format_description()
    if corpora := sorted(
        labels.corpus[c] for c, protocol in labels.shared_pairs if protocol == name
    ):
        text += f"; on {join_words(corpora)}, test speakers also occur in training"
    return f"{labels.protocol[name].removesuffix(SHARED_MARK)}: {text}."


def _describe_models(specs: list[FitSpec], labels: Labels) -> Iterator[str]:
    """Describe each model, and refer to an earlier one for equal features and training."""
    first_names: dict[tuple[str, str], str] = {}
    for spec in specs:
        name, estimator = labels.model[spec.name], ESTIMATORS.create_component(spec.model.network)
        features = FEATURE_EXTRACTORS.create_component(spec.features.settings).format_description()
        subject = f"The model “{name}” is {estimator.format_description()}"
        procedure = " ".join(describe_procedure(spec.model))
        if (first_name := first_names.setdefault((features, procedure), name)) != name:
            yield f"{subject}, and otherwise the same as “{first_name}”."
        else:
            yield f"{subject}. Its input is {features}. {procedure}".strip()


def describe_procedure(model: ModelConfig) -> Iterator[str]:
    """Yield the sentences on a model's normalization, training and search."""
    if model.speaker_normalization:
        yield (
            "Each speaker's mean features were subtracted. This uses the unlabeled clips of the "
            "test speakers, so the scores are transductive."
        )
    if model.standardize:
        yield "Features were standardized on the training partition."
    if training := model.network_training:
        yield from _describe_training(training)
    if model.training and model.training.class_weight:
        yield "Each class had the same total weight in the loss."
    if grid := ESTIMATORS.create_component(model.network).get_search_grid() | model.search:
        ranges = (
            f"{format_setting(key)} from {join_words(map(format_setting_value, values))}"
            for key, values in grid.items()
        )
        yield f"Each fit chose {'; '.join(ranges)}, by validation within its training partition."
        if model.search_options and model.search_options.trial_count:
            yield f"It tried up to {model.search_options.trial_count} random combinations."


def _describe_training(training: TrainingConfig) -> Iterator[str]:
    loss = "cross-entropy"
    if training.loss:
        loss = f"a custom loss ({training.loss.function} in {training.loss.file.name})"
    if training.label_smoothing:
        loss += f" with label smoothing {training.label_smoothing:g}"
    optimizer = (
        f"Adam (learning rate {training.learning_rate:g}, β₁ {training.beta_1:g}, "
        f"β₂ {training.beta_2:g}, ε {training.epsilon:g})"
    )
    if training.muon_rate:
        muon = f"Muon (learning rate {training.muon_rate:g}) for the hidden kernels"
        optimizer = f"{muon} and {optimizer} for the other weights"
    epochs = f"{training.epochs:,} epochs"
    if training.patience:
        epochs = f"up to {epochs} (patience {training.patience})"
    batches = f"batches of {training.batch_size}"
    yield f"It was trained on {loss} for {epochs} in {batches}, with {optimizer}."
    if training.schedule == "cosine":
        yield "The learning rate warmed up, and then decayed to zero along a cosine."
    if training.weight_decay:
        yield f"Weight decay was {training.weight_decay:g} per step at the full learning rate."
    augmentations = {
        f"random crops of {training.crop} frames": training.crop,
        f"time stretching by a log factor of up to {training.stretch:g}": training.stretch,
        f"frequency warping by a log factor of up to {training.warp:g}": training.warp,
        f"coefficient offsets with standard deviation {training.offset:g}": training.offset,
    }
    if enabled := [text for text, value in augmentations.items() if value]:
        yield f"Training clips were augmented with {join_words(enabled)}."
    if training.selection == "last":
        yield "The last epoch was kept."
    else:
        yield "The epoch with the best validation accuracy was kept."
