"""Choose the terms that say most about the labels."""

import numpy as np
from scipy import sparse, special

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.tasks.bootstrapping.algebra import presence
from whirl.tasks.learning.bayes import class_totals
from whirl.tasks.learning.linear import one_hot


def mutual_information(counts: sparse.csr_array, labels: Ints) -> Floats:
    """Between each term's presence and the label, in nats."""
    sizes = np.bincount(labels)
    holding = class_totals(presence(counts), one_hot(labels, len(sizes)))
    joint = np.stack([holding, sizes - holding]) / len(labels)
    independent = joint.sum(axis=2, keepdims=True) * sizes / len(labels)
    information: Floats = special.rel_entr(joint, independent).sum(axis=(0, 2))
    return information


def most_informative(counts: sparse.csr_array, labels: Ints, most: int) -> Mask:
    chosen = np.zeros(counts.shape[1], np.bool_)
    chosen[np.argsort(-mutual_information(counts, labels), kind="stable")[:most]] = True
    return chosen
