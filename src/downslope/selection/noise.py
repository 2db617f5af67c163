"""Whether a fit's residuals give no reason to try a robust fit or another scale."""

import numpy as np

from downslope.selection.penalties import PenalisedFit

_MOST_SKEWNESS = 0.2
_MOST_KURTOSIS = 3.5  # the normal distribution has 3
_MOST_EXPLAINED = 0.002  # of the residuals' variance


def looks_like_noise(fit: PenalisedFit) -> bool:
    """Even, without heavy tails, and with no bend against the fitted values (Tukey's test of additivity)."""
    fitted = fit.design.target - fit.residuals
    if not (fit.residuals.std() and fitted.std()):
        return False
    errors, level = ((each - each.mean()) / each.std() for each in (fit.residuals, fitted))
    squares, bend = errors**2, level**2 - np.mean(level**2 * level) * level - 1
    is_normal = abs(np.mean(squares * errors)) < _MOST_SKEWNESS and np.mean(squares**2) < _MOST_KURTOSIS
    return bool(is_normal and np.mean(errors * bend) ** 2 <= _MOST_EXPLAINED * np.mean(bend**2))
