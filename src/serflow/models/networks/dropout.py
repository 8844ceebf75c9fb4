"""Dropout with a hashed mask. XLA's random number generator takes 40% of S-ResTCN's step."""

import math

import keras
import numpy as np
from keras import ops

from serflow.models.networks.backend import Tensor


def apply_dropout(x: Tensor, dropout_rate: float, seeds: keras.random.SeedGenerator) -> Tensor:
    """Draw one random number, and hash it with each element's index (MurmurHash3's mixer)."""
    offset = keras.random.randint((), -(2**31), 2**31 - 1, seed=seeds)
    bits = ops.cast(ops.reshape(ops.arange(math.prod(x.shape)), x.shape) + offset, "uint32")
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ ops.right_shift(bits, shift)) * np.uint32(factor)
    return ops.where(bits >= np.uint32(dropout_rate * 2**32), x / (1 - dropout_rate), 0.0)
