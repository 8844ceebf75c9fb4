"""Write an interpretation. Feature maps need audio, so they are drawn once and kept as images."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from serflow.evaluation.entropy import to_gray_levels
from serflow.evaluation.interpretation import Example, Interpretation
from serflow.registry import CORPUS_READERS
from serflow.report.panels import FIGURE_FORMATS, save_figure
from serflow.report.plotting import truncate_text
from serflow.report.style import PAGE_WIDTH, TITLE_SIZE, use_style
from serflow.storage.tables import write_csv

_MAX_DEVIATION = 2.5  # standard deviations of a coefficient that the color scale spans


def write_interpretation(interpretation: Interpretation, directory: Path) -> list[str]:
    """Write the tables, and the feature maps if there are any. Return the file names."""
    write_csv(directory / "clips.csv", interpretation.clips)
    if interpretation.pooled is None:
        return ["clips.csv"]
    write_csv(directory / "pooled.csv", interpretation.pooled)
    examples, corpus = interpretation.examples, interpretation.run.corpus
    if corpus in CORPUS_READERS.kinds:
        corpus = CORPUS_READERS.load(corpus).display_name
    emotions = ["angry", "sad"] if {"angry", "sad"} <= {*examples} else sorted(examples)[:2]
    title, first = f"GM-TCNet on {corpus}", examples[emotions[0]]
    clip_title = f"{title}, {_format_example(emotions[0], first)}"
    with use_style():
        figures = {
            "blocks": (_plot_blocks(first.maps), clip_title),
            "pooling": (_plot_pooling(first.maps), clip_title),
            "contrast": (_plot_contrast({name: examples[name] for name in emotions}), title),
        }
        for name, (figure, figure_title) in figures.items():
            figure.suptitle(figure_title, size=TITLE_SIZE + 0.5)
            figure.colorbar(figure.axes[0].images[0], ax=figure.axes, aspect=30, pad=0.02)
            save_figure(figure, directory / name)
    images = [f"{name}.{suffix}" for name in figures for suffix in FIGURE_FORMATS]
    return ["clips.csv", "pooled.csv", *images]


def standardize_coefficients(mfcc: np.ndarray) -> np.ndarray:
    """Standardize each coefficient of (frames, coefficients) over the frames that are not padding.

    On one scale, the first coefficient's range would leave all others a single color.
    """
    is_padding = np.all(mfcc == mfcc[0], axis=1) | np.all(mfcc == mfcc[-1], axis=1)
    speech = mfcc if is_padding.all() else mfcc[~is_padding]
    deviations = (mfcc - speech.mean(axis=0)) / np.maximum(speech.std(axis=0), 1e-6)
    return deviations.clip(-_MAX_DEVIATION, _MAX_DEVIATION)


def _format_example(emotion: str, example: Example) -> str:
    return truncate_text(f"{emotion}: {example.clip_id}", 44)


def _draw_map(ax: Axes, values: np.ndarray, title: str) -> None:
    image = to_gray_levels(values)
    ax.imshow(image, vmin=0, vmax=255, interpolation="none", aspect="auto", origin="lower")
    ax.set_title(title)
    ax.locator_params(integer=True)


def _plot_blocks(maps: list[np.ndarray]) -> Figure:
    names = ["Input\n(standardized)", *(f"F{block}" for block in range(1, len(maps) - 1)), "Output"]
    figure = Figure((PAGE_WIDTH, 2.6), layout="constrained")
    axes = figure.subplots(1, len(maps), sharey=True)
    images = [standardize_coefficients(maps[0]), *maps[1:]]
    for ax, values, name in zip(axes, images, names, strict=True):
        _draw_map(ax, values, name)
        ax.set_xticks([0, values.shape[1] - 1])
    axes[0].set_ylabel("Frame")
    figure.supxlabel("Coefficient or channel", size="medium")
    return figure


def _plot_pooling(maps: list[np.ndarray]) -> Figure:
    figure = Figure((PAGE_WIDTH, 2.8), layout="constrained")
    axes = figure.subplots(2, 2, sharey="row", width_ratios=[14, 1])
    _draw_map(
        axes[0, 0], standardize_coefficients(maps[0]).T, "Input, each coefficient standardized"
    )
    _draw_map(axes[0, 1], np.arcsinh(maps[0].mean(axis=0))[:, None], "Mean")
    _draw_map(axes[1, 0], maps[-1].T, "High-level feature")
    _draw_map(axes[1, 1], maps[-1].mean(axis=0)[:, None], "Mean")
    axes[0, 0].set_ylabel("Coefficient")
    axes[1, 0].set(xlabel="Frame", ylabel="Channel")
    for ax in axes[:, 1]:
        ax.set_xticks([])
    return figure


def _plot_contrast(examples: dict[str, Example]) -> Figure:
    figure = Figure((PAGE_WIDTH, 1.7), layout="constrained")
    axes = figure.subplots(1, 2, sharey=True)
    for ax, (emotion, example) in zip(axes, examples.items(), strict=True):
        _draw_map(ax, example.maps[-1].T, _format_example(emotion, example))
        ax.set_xlabel("Frame")
    axes[0].set_ylabel("Channel")
    return figure
