"""A network whose fit lasts long enough, and saves often enough, to be interrupted."""

import time

import keras

from serflow.training import loop
from serflow.training.progress import FitProgress

if loop.CHECKPOINT_SECONDS:  # this file runs once per fit
    loop.CHECKPOINT_SECONDS, save_checkpoint = 0, FitProgress.save_checkpoint
    FitProgress.save_checkpoint = lambda *arguments: (save_checkpoint(*arguments), time.sleep(0.25))


def build(shape, class_count):
    layers = [keras.layers.BatchNormalization(), keras.layers.Dropout(0.3), keras.layers.Flatten()]
    return keras.Sequential([keras.Input(shape), *layers, keras.layers.Dense(class_count)])
