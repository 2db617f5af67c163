"""A time counts only if the answer is right."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Timing

import downslope


def check_same_theta(ours: Timing, theirs: Timing, tolerance: float = 1e-3) -> None:
    """Stops the benchmark unless both printed the same slopes."""
    own = json.loads(ours.output)
    for name, slope in json.loads(theirs.output)["theta"].items():
        if abs(own["theta"][name] - slope) > tolerance * (abs(slope) + 100 * own["standard_errors"][name]):
            sys.exit(f"θ of {name} is {own['theta'][name]}, and the peer has {slope}")


@dataclass(frozen=True)
class Errors:
    """Of predictions for rows that were held out."""

    mae: float
    rmse: float
    coverage: float | None = None  # the share of the rows that are inside their 95% interval

    @classmethod
    def of(cls, predictions: np.ndarray, actual: pd.Series, coverage: float | None = None) -> "Errors":
        misses = np.asarray(predictions) - actual.to_numpy()
        return cls(float(np.abs(misses).mean()), float(np.sqrt(np.mean(misses**2))), coverage)

    @classmethod
    def of_peer(cls, peer: Timing, actual: pd.Series) -> "Errors":
        """From the predictions that a peer printed."""
        return cls.of(json.loads(peer.output), actual)

    @classmethod
    def of_model(cls, path: Path, rows: pd.DataFrame, target: str) -> "Errors":
        """From a model.json."""
        priced, actual = downslope.load_model(path).predict(rows.drop(columns=target)), rows[target]
        inside = (priced["lower"].to_numpy() <= actual) & (actual <= priced["upper"].to_numpy())
        return cls.of(priced["prediction"].to_numpy(), actual, float(inside.mean()))
