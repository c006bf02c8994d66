"""Which rows each trial of an evaluation learns from, and which it is tested on."""

from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Ints, rank_in_run, sort_order


class Trial(NamedTuple):
    """A smaller training set is taken from the start of `train`, so each size includes those below it."""

    train: Ints
    test: Ints


class Size(NamedTuple):
    """A percentage of the training rows, or a number of rows for each class."""

    amount: float
    per_class: bool = False

    def of(self, rows: Ints, labels: Ints) -> Ints:
        if not self.per_class:
            return rows[: max(int(len(rows) * self.amount / 100), 1)]
        order = sort_order([labels[rows]])
        return rows[np.sort(order[rank_in_run(labels[rows][order]) < self.amount])]

    def __str__(self) -> str:
        return f"{self.amount:g} a class" if self.per_class else f"{self.amount:g}%"


def cross_validation(labels: Ints, folds: int, seed: int | None) -> list[Trial]:
    """Each class is dealt evenly to the folds. With no seed, row i is in fold i mod `folds`."""
    order, fold_of = _order(len(labels), seed, 0), np.arange(len(labels)) % folds
    if seed is not None:
        fold_of[sort_order([labels[order]])] = fold_of.copy()
    return [Trial(order[fold_of != fold], order[fold_of == fold]) for fold in range(folds)]


def fixed_split(train_rows: int, test_rows: int, draws: int, seed: int | None) -> list[Trial]:
    """The test rows follow the training rows, which each draw takes in another order."""
    test = train_rows + np.arange(test_rows)
    return [Trial(_order(train_rows, seed, draw), test) for draw in range(1 if seed is None else draws)]


def _order(rows: int, seed: int | None, draw: int) -> Ints:
    return np.arange(rows) if seed is None else np.random.default_rng([seed, draw]).permutation(rows)
