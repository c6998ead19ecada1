"""Estimates a threshold by finite-size scaling, from how often outbreaks span square grids of several sizes.

Near the threshold, the share of runs that span the grid depends on the parameter p and the side L only through the
scaling variable x = (p − threshold) L^(1/ν), apart from corrections that vanish as L grows. The fitted model is

    logit(share) = a x + b x³ + (c + d x) / L + e x (p − threshold).

The leading terms are odd in x, because at the threshold half of all outbreaks cross a large square. The terms in c and
d absorb edge effects. The term in e allows for the natural scaling field not being exactly linear in p.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NU = 4 / 3
"""The correlation-length exponent ν of two-dimensional percolation."""


@dataclass
class SpanningCounts:
    """For each point of a sweep: the grid's side, the parameter p, the runs, and how many runs spanned the grid."""

    side: Floats
    p: Floats
    runs: Floats
    spanned: Floats

    def where(self, keep: NDArray[np.bool_]) -> "SpanningCounts":
        return SpanningCounts(self.side[keep], self.p[keep], self.runs[keep], self.spanned[keep])


@dataclass
class Estimate:
    threshold: float
    error: float
    """The standard error, from a bootstrap over the runs."""
    systematic: float
    """The largest shift in the threshold when one of the fit's assumptions is changed."""
    reduced_chi_squared: float
    """χ² per degree of freedom, which is about 1 if the model describes the data."""


def scaling_variable(side: Floats, p: Floats, threshold: float, nu: float = NU) -> Floats:
    return (p - threshold) * side ** (1 / nu)


def _reduced_chi_squared(spans: SpanningCounts, threshold: float, nu: float, through_half: bool) -> float:
    """Fits the coefficients by logistic regression. Without `through_half`, the model also has a constant term."""
    x, side = scaling_variable(spans.side, spans.p, threshold, nu), spans.side
    terms = np.column_stack([x, x**3, 1 / side, x / side, x * (spans.p - threshold)])
    if not through_half:
        terms = np.column_stack([terms, np.ones_like(x)])
    share, expected = spans.spanned / spans.runs, (spans.spanned + 0.5) / (spans.runs + 1)
    for _ in range(3):  # Iteratively reweighted least squares.
        variance = expected * (1 - expected)
        target = np.log(expected / (1 - expected)) + (share - expected) / variance
        weight = np.sqrt(spans.runs * variance)
        coefficients = np.linalg.lstsq(terms * weight[:, None], target * weight)[0]
        expected = 1 / (1 + np.exp(-np.clip(terms @ coefficients, -20, 20)))
    chi_squared = np.sum(spans.runs * (share - expected) ** 2 / (expected * (1 - expected)))
    return float(chi_squared / (len(x) - terms.shape[1] - 1))


def _fit_threshold(spans: SpanningCounts, nu: float = NU, through_half: bool = True) -> float:
    """Finds the threshold with the lowest χ², by golden-section search over the swept range."""
    low, high = float(spans.p.min()), float(spans.p.max())
    ratio = (3 - 5**0.5) / 2
    best = low + ratio * (high - low)
    lowest = _reduced_chi_squared(spans, best, nu, through_half)
    while high - low > 1e-6:
        trial = best + ratio * max(low - best, high - best, key=abs)
        at_trial = _reduced_chi_squared(spans, trial, nu, through_half)
        if at_trial < lowest:
            best, trial, lowest = trial, best, at_trial
        low, high = (trial, high) if trial < best else (low, trial)
    return best


def estimate(spans: SpanningCounts, resamples: int) -> Estimate:
    threshold = _fit_threshold(spans)
    # Resampling a point's runs with replacement gives a binomial number of runs that span the grid.
    shares = spans.spanned / spans.runs
    draws = np.random.default_rng(0).binomial(spans.runs.astype(int), shares, (resamples, len(spans.p)))
    resampled = [_fit_threshold(replace(spans, spanned=spanned.astype(float))) for spanned in draws]
    refits = [
        _fit_threshold(spans.where(spans.side > spans.side.min())),
        _fit_threshold(spans, through_half=False),
        _fit_threshold(spans, nu=0.9 * NU),
        _fit_threshold(spans, nu=1.1 * NU),
    ]
    return Estimate(
        threshold,
        error=float(np.std(resampled, ddof=1)),
        systematic=max(abs(refit - threshold) for refit in refits),
        reduced_chi_squared=_reduced_chi_squared(spans, threshold, NU, through_half=True),
    )
