"""Combine assignments of clips to groups."""

import numpy as np
import pandas as pd


def merge_groupings(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Join the clips that share a value in either array, transitively.

    Parameters
    ----------
    first, second : np.ndarray, shape (clip_count,)

    Returns
    -------
    np.ndarray of int, shape (clip_count,)
        For each clip, the position of the first clip of its group.
    """
    parents = np.arange(len(first))

    def find_root(position: int) -> int:
        while parents[position] != position:
            parents[position] = parents[parents[position]]
            position = parents[position]
        return position

    for values in (first, second):
        codes = pd.factorize(values)[0]
        first_positions = np.unique(codes, return_index=True)[1][codes]
        for position in np.flatnonzero(first_positions != np.arange(len(codes))).tolist():
            low, high = sorted((find_root(position), find_root(first_positions[position])))
            parents[high] = low
    while not np.array_equal(parents, parents[parents]):
        parents = parents[parents]
    return parents
