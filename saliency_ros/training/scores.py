"""Differentiable saliency scores. Each takes N×M maps and gives N scores."""

from torch import Tensor

_TINY = 1e-8


def _distribution(maps: Tensor) -> Tensor:
    return maps / (maps.sum(1, keepdim=True) + _TINY)


def _standardised(maps: Tensor) -> Tensor:
    centred = maps - maps.mean(1, keepdim=True)
    return centred / (centred.square().mean(1, keepdim=True) + _TINY**2).sqrt()


def kl(predicted: Tensor, truth: Tensor) -> Tensor:
    """The divergence of `predicted` from `truth`, both scaled to sum to 1."""
    p, q = _distribution(truth), _distribution(predicted)
    return (p * ((p + _TINY) / (q + _TINY)).log()).sum(1)


def cc(predicted: Tensor, truth: Tensor) -> Tensor:
    """Pearson's correlation."""
    return (_standardised(predicted) * _standardised(truth)).mean(1)


def nss(predicted: Tensor, fixations: Tensor) -> Tensor:
    """The mean z-score at the fixations; 0 where there are none."""
    return (_standardised(predicted) * _distribution(fixations)).sum(1)
