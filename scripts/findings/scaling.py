"""Finds a threshold from how often outbreaks span grids of several sizes.

Near the threshold, that share depends on a parameter p and the side L only through x = (p − threshold) L^(1/ν), but
for corrections that fade as L grows. The fit is

    logit(share) = a x + b x³ + (c + d x) / L + e x (p − threshold).

It is odd in x and so passes through one half, since on a large square an outbreak crosses as often as it is blocked.
`c` and `d` take up the edges, and `e` that p is not quite the natural scale.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NU = 4 / 3
"""The exponent of the correlation length, for percolation in a plane."""


@dataclass
class Spans:
    """An entry for each point of a sweep."""

    side: Floats
    p: Floats
    runs: Floats
    spanned: Floats

    def where(self, keep: NDArray[np.bool_]) -> "Spans":
        return Spans(self.side[keep], self.p[keep], self.runs[keep], self.spanned[keep])


@dataclass
class Estimate:
    threshold: float
    error: float
    """The standard error, from a bootstrap over the runs."""
    systematic: float
    """The furthest that the threshold moves when one of the fit's assumptions is dropped."""
    misfit: float
    """χ² for each degree of freedom. About 1 if the formula describes the data."""


def scaled(side: Floats, p: Floats, threshold: float, nu: float = NU) -> Floats:
    return (p - threshold) * side ** (1 / nu)


def _regress(spans: Spans, threshold: float, nu: float, half: bool) -> float:
    """The misfit of the best coefficients, by logistic regression."""
    x, side = scaled(spans.side, spans.p, threshold, nu), spans.side
    terms = np.column_stack([x, x**3, 1 / side, x / side, x * (spans.p - threshold)])
    if not half:
        terms = np.column_stack([terms, np.ones_like(x)])
    share, expected = spans.spanned / spans.runs, (spans.spanned + 0.5) / (spans.runs + 1)
    for _ in range(3):
        variance = expected * (1 - expected)
        target = np.log(expected / (1 - expected)) + (share - expected) / variance
        weight = np.sqrt(spans.runs * variance)
        coefficients = np.linalg.lstsq(terms * weight[:, None], target * weight)[0]
        expected = 1 / (1 + np.exp(-np.clip(terms @ coefficients, -20, 20)))
    chi_squared = np.sum(spans.runs * (share - expected) ** 2 / (expected * (1 - expected)))
    return float(chi_squared / (len(x) - terms.shape[1] - 1))


def _fit(spans: Spans, nu: float = NU, half: bool = True) -> float:
    """The threshold with the least misfit, by golden-section search over the range that was swept."""
    low, high = float(spans.p.min()), float(spans.p.max())
    ratio = (3 - 5**0.5) / 2
    best = low + ratio * (high - low)
    least = _regress(spans, best, nu, half)
    while high - low > 1e-6:
        trial = best + ratio * max(low - best, high - best, key=abs)
        misfit = _regress(spans, trial, nu, half)
        if misfit < least:
            best, trial, least = trial, best, misfit
        low, high = (trial, high) if trial < best else (low, trial)
    return best


def estimate(spans: Spans, resamples: int) -> Estimate:
    threshold = _fit(spans)
    # Drawing a point's runs again with replacement is drawing a binomial number.
    draws = np.random.default_rng(0).binomial(
        spans.runs.astype(int), spans.spanned / spans.runs, (resamples, len(spans.p))
    )
    again = [_fit(replace(spans, spanned=spanned.astype(float))) for spanned in draws]
    others = [
        _fit(spans.where(spans.side > spans.side.min())),
        _fit(spans, half=False),
        _fit(spans, nu=0.9 * NU),
        _fit(spans, nu=1.1 * NU),
    ]
    return Estimate(
        threshold,
        error=float(np.std(again, ddof=1)),
        systematic=max(abs(other - threshold) for other in others),
        misfit=_regress(spans, threshold, NU, half=True),
    )
