"""Train one fit at a time, with one compiled call per step."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from serflow.training.augmentation import Augmenter, augment_batch
from serflow.training.progress import FitProgress
from serflow.training.task import FitResult
from serflow.training.timing import Interval, Stopwatch

if TYPE_CHECKING:
    from serflow.training.optimizer import State
    from serflow.training.trainer import Trainer

CHECKPOINT_SECONDS = 10.0

ProgressCallback = Callable[[list[FitProgress]], None]


def train_alone(
    trainer: "Trainer",
    augmenter: Augmenter,
    features: np.ndarray,
    progress: FitProgress,
    report_progress: ProgressCallback,
) -> FitResult:
    """Train on the rows of `features` that `progress.task` names."""
    mean, scale, class_weights = progress.statistics
    state, selected_state = restore_states(trainer, progress)
    stopwatch, checkpoint_interval = Stopwatch(), Interval(CHECKPOINT_SECONDS)
    while not progress.is_finished:
        for batch in progress.list_batches():
            rows, labels = batch.clips
            inputs = (features[rows] - mean) / scale
            parameters = augmenter.draw_parameters(len(rows), batch.seed)
            inputs = augment_batch(inputs, parameters, augmenter.warp_matrices, mean, scale)
            state, scores = trainer.train_batch(
                state, inputs, labels, class_weights, batch.learning_rate_multiplier
            )
            progress.record_step(batch, *scores.tolist())
            progress.add_time(*stopwatch.read_lap())
            report_progress([progress])
            if checkpoint_interval.is_due():
                save_states(trainer, progress, state, selected_state)
        parts = ((features[rows] - mean) / scale for rows in progress.evaluation_parts)
        if progress.finish_epoch([trainer.predict(state, part) for part in parts]):
            selected_state = state
    progress.add_time(*stopwatch.read_lap())
    return progress.build_result(trainer.get_weights(selected_state), trainer.parameter_count)


def restore_states(trainer: "Trainer", progress: FitProgress) -> tuple["State", "State"]:
    """Return the current state and that of the selected epoch, from the checkpoint if any."""
    initial = trainer.create_state(progress.task.integer_seed)
    if not (arrays := progress.load_checkpoint()):
        return initial, initial
    count = len(trainer.flatten_state(initial))
    state = trainer.unflatten_state(arrays[:count], initial)
    return state, trainer.unflatten_state(arrays[count:], initial) if arrays[count:] else state


def save_states(
    trainer: "Trainer", progress: FitProgress, state: "State", selected_state: "State"
) -> None:
    """Without validation every epoch is selected, so the earlier state is not needed."""
    states = [state, selected_state] if progress.task.validation else [state]
    progress.save_checkpoint([array for item in states for array in trainer.flatten_state(item)])
