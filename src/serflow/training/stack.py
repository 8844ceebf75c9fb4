"""Train several fits as one stack under `jax.vmap`, with one compiled call per epoch.

The corpus stays on the device, and the host sends only row indices. Masks cover the differences
between fits: padding clips have weight 0, and a step without clips leaves the state unchanged.
"""

import math
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from serflow.errors import UserError
from serflow.models.crops import extract_evaluation_crops
from serflow.training.augmentation import Augmenter, augment_batch
from serflow.training.loop import ProgressCallback, restore_states, save_states
from serflow.training.optimizer import State
from serflow.training.progress import Batch, FitProgress
from serflow.training.task import FitResult
from serflow.training.timing import Interval, Stopwatch
from serflow.training.trainer import Trainer

CHECKPOINT_SECONDS = 60.0

Tree = Any


class StackTrainer:
    """Trains stacks of `stack_size` of the given fits. All stacks share one compilation."""

    def __init__(
        self,
        trainer: Trainer,
        augmenter: Augmenter,
        features: np.ndarray,
        fits: list[FitProgress],
        stack_size: int,
    ) -> None:
        self._trainer, self._augmenter, self._stack_size = trainer, augmenter, stack_size
        self._constants = jax.device_put((features, augmenter.warp_matrices))
        self._step_count = max(fit.batch_count for fit in fits)
        row_count = max(sum(map(len, fit.evaluation_parts)) for fit in fits)
        chunk_count = math.ceil(row_count / trainer.config.batch_size)
        self._evaluation_shape = chunk_count, math.ceil(row_count / max(chunk_count, 1))
        self._run_epoch = jax.jit(self._trace_epoch)
        self._select_states = jax.jit(jax.vmap(_select_state))

    def train(
        self, fits: list[FitProgress], report_progress: ProgressCallback
    ) -> Iterator[tuple[FitProgress, FitResult | UserError]]:
        """Yield each of up to `stack_size` fits when it finishes or fails."""
        trainer, padding_count = self._trainer, self._stack_size - len(fits)
        restored = [restore_states(trainer, fit) for fit in fits]
        states, selected_states = _stack_trees(restored + restored[:1] * padding_count)
        inputs = [(fit.statistics, self._pad_evaluation_rows(fit)) for fit in fits]
        statistics, evaluation_rows = _stack_trees(inputs + inputs[:1] * padding_count)
        active = dict(enumerate(fits))
        stopwatch, checkpoint_interval = Stopwatch(), Interval(CHECKPOINT_SECONDS)
        while active:
            batches = {index: [*fit.list_batches()] for index, fit in active.items()}
            steps = self._encode_steps(batches, padding_row=fits[0].task.train.rows[0])
            states, outputs = self._run_epoch(
                states, self._constants, statistics, steps, evaluation_rows
            )
            scores, probabilities = jax.device_get(outputs)
            is_selected, lap = np.zeros(self._stack_size, bool), stopwatch.read_lap()
            for index, fit in [*active.items()]:
                fit.add_time(*(seconds / len(batches) for seconds in lap))
                try:
                    is_selected[index] = _record_epoch(
                        fit, batches[index], scores[:, index], probabilities[:, index]
                    )
                except UserError as error:
                    yield active.pop(index), error
            selected_states = self._select_states(is_selected, states, selected_states)
            report_progress(fits)
            if finished := [index for index, fit in active.items() if fit.is_finished]:
                host_states = jax.device_get(selected_states)
                for index in finished:
                    weights = trainer.get_weights(_index_tree(host_states, index))
                    fit = active.pop(index)
                    yield fit, fit.build_result(weights, trainer.parameter_count, len(fits))
            if checkpoint_interval.is_due():
                host_states = jax.device_get((states, selected_states))
                for index, fit in active.items():
                    save_states(trainer, fit, *_index_tree(host_states, index))

    def _pad_evaluation_rows(self, fit: FitProgress) -> np.ndarray:
        rows = np.concatenate([*fit.evaluation_parts, fit.task.train.rows[:1]])
        return np.resize(rows, self._evaluation_shape).astype(np.int32)

    def _encode_steps(self, batches: dict[int, list[Batch]], padding_row: int) -> Tree:
        """Return arrays whose first axes are (steps, fits)."""
        shape = self._step_count, self._stack_size, self._trainer.config.batch_size
        rows, labels = np.full(shape, padding_row, np.int32), np.zeros(shape, np.int32)
        clip_weights, multipliers = np.zeros(shape, np.float32), np.zeros(shape[:2], np.float32)
        parameters = {
            name: np.zeros(shape + array.shape[1:], array.dtype)
            for name, array in self._augmenter.draw_parameters(1, [0]).items()
        }
        for index, fit_batches in batches.items():
            for step, batch in enumerate(fit_batches):
                clips = step, index, slice(clip_count := len(batch.clips.rows))
                rows[clips], labels[clips] = batch.clips
                clip_weights[clips] = 1 / clip_count
                multipliers[step, index] = batch.learning_rate_multiplier
                for name, array in self._augmenter.draw_parameters(clip_count, batch.seed).items():
                    parameters[name][clips] = array
        return rows, labels, clip_weights, multipliers, parameters

    def _trace_epoch(
        self, states: State, constants: Tree, statistics: Tree, steps: Tree, evaluation_rows: Tree
    ) -> Tree:
        trainer, (features, warp_matrices) = self._trainer, constants

        def train_fit(state: State, statistics: Tree, step: Tree) -> tuple[State, Tree]:
            mean, scale, class_weights = statistics
            rows, labels, clip_weights, multiplier, parameters = step
            inputs = (features[rows] - mean) / scale
            inputs = augment_batch(inputs, parameters, warp_matrices, mean, scale)
            batch = inputs[None], labels[None], clip_weights[None]
            new_state, scores = trainer.update(state, *batch, 1, class_weights, multiplier, True)
            return _select_state(clip_weights[0] > 0, new_state, state), scores

        def predict_fit(state: State, statistics: Tree, rows: Tree) -> Tree:
            inputs = (features[rows] - statistics.mean) / statistics.scale
            crops = extract_evaluation_crops(inputs, trainer.config.crop)
            outputs = trainer.infer(state.weights, state.buffers, jax.lax.collapse(crops, 0, 2))
            return outputs.reshape(*crops.shape[:2], -1).mean(axis=1)

        states, scores = jax.lax.scan(
            lambda states, step: jax.vmap(train_fit)(states, statistics, step), states, steps
        )
        if not evaluation_rows.size:
            return states, (scores, jnp.zeros((0, self._stack_size, 0, 1)))
        probabilities = jax.lax.map(
            lambda rows: jax.vmap(predict_fit)(states, statistics, rows),
            evaluation_rows.swapaxes(0, 1),
        )
        return states, (scores, probabilities)


def _record_epoch(
    fit: FitProgress, batches: list[Batch], scores: np.ndarray, probabilities: np.ndarray
) -> bool:
    for batch, (loss, accuracy) in zip(batches, scores.tolist(), strict=False):
        fit.record_step(batch, loss, accuracy)
    ends = np.cumsum([len(rows) for rows in fit.evaluation_parts], dtype=int)
    return fit.finish_epoch(np.split(probabilities.reshape(-1, probabilities.shape[-1]), ends)[:-1])


def _select_state(condition: Tree, if_true: State, if_false: State) -> State:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)


def _stack_trees(trees: list[Tree]) -> Tree:
    return jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *trees))


def _index_tree(tree: Tree, index: int) -> Tree:
    return jax.tree.map(lambda leaf: leaf[index], tree)
