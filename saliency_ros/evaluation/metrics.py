"""How well a saliency map predicts gaze. `counts` holds the number of fixations in each cell."""

import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.float64]

_EPSILON = np.finfo(np.float64).eps
_TOP_SHARE = 0.2


def nss(saliency: Map, counts: Map) -> float:
    """The mean z-score of the map at the fixations."""
    return float(np.average(_standardised(saliency), weights=counts))


def auc(saliency: Map, counts: Map, negatives: Map | None = None) -> float:
    """The chance that a fixation outranks a cell drawn from `negatives`, or from all cells.

    With the fixations on other stimuli as negatives this is the shuffled AUC.
    """
    below, tied = _ranks(saliency, counts, np.ones_like(counts) if negatives is None else negatives)
    return float(np.average(below + tied / 2, weights=counts[counts > 0]))


def tc(saliency: Map, counts: Map) -> float:
    """The percentage of fixations in the most salient 20% of the map; ties share their place."""
    below, tied = _ranks(saliency, counts, np.ones_like(counts))
    inside = np.clip((below + tied - (1 - _TOP_SHARE)) / tied, 0, 1)
    return float(100 * np.average(inside, weights=counts[counts > 0]))


def cc(saliency: Map, density: Map, weights: Map | None = None) -> float:
    """Pearson's correlation with the gaze density; 0 for a constant map."""
    product = _standardised(saliency, weights) * _standardised(density, weights)
    return float(np.average(product, weights=weights))


def kl(saliency: Map, density: Map) -> float:
    """The divergence from the gaze density to the map, in nats, as the MIT benchmark has it."""
    truth, predicted = _distribution(density), _distribution(saliency)
    return float((truth * np.log(_EPSILON + truth / (predicted + _EPSILON))).sum())


def symmetric_kl(saliency: Map, density: Map) -> float:
    """The mean of both directions, which the thesis uses."""
    return (kl(saliency, density) + kl(density, saliency)) / 2


def sim(saliency: Map, density: Map) -> float:
    """The intersection of the two as distributions."""
    return float(np.minimum(_distribution(saliency), _distribution(density)).sum())


def _standardised(values: Map, weights: Map | None = None) -> Map:
    if values.min() == values.max():
        return np.zeros_like(values)
    centred = values - np.average(values, weights=weights)
    return np.asarray(centred / np.sqrt(np.average(centred**2, weights=weights)))


def _distribution(values: Map) -> Map:
    return values / values.sum() if values.any() else np.full_like(values, 1 / values.size)


def _ranks(saliency: Map, counts: Map, negatives: Map) -> tuple[Map, Map]:
    """For each fixated cell, the share of `negatives` that score lower, and that score the same."""
    order = np.argsort(saliency, axis=None)
    ordered, fixated = saliency.ravel()[order], saliency[counts > 0]
    shares = np.concatenate([[0], np.cumsum(negatives.ravel()[order])]) / negatives.sum()
    below = shares[np.searchsorted(ordered, fixated, "left")]
    return below, shares[np.searchsorted(ordered, fixated, "right")] - below
