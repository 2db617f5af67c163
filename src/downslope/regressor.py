"""Downslope as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from downslope.api import fit
from downslope.arrays import Floats
from downslope.effects import Slope
from downslope.errors import InputError
from downslope.sources.names import unique_names

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    message = "downslope.Regressor needs scikit-learn. Install Downslope with its extra: pip install '.[sklearn]'."
    raise ImportError(message) from error

Names = Sequence[str] | None


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits as `downslope.fit` does. Each parameter is the setting of that name, and None leaves it at its default.

    A DataFrame may be raw, with text, dates, units and gaps. An array's columns are called x0, x1 and so on, and its
    numbers are taken as they stand. After `fit`, `model_` is the `downslope.Model`.
    """

    def __init__(
        self,
        form: str | None = None,
        *,
        features: Names = None,
        exclude: Names = None,
        weights: str | None = None,
        numeric: Names = None,
        categorical: Names = None,
        missing: Sequence[str | float] | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        min_level_rows: int | None = None,
        max_levels: int | None = None,
        log: Names = None,
        curve: Names = None,
        interact: Names = None,
        forbid: Names = None,
        degree: int | None = None,
        no_intercept: bool | None = None,
        penalty: str | None = None,
        strength: float | None = None,
        l1_ratio: float | None = None,
        cost: str | None = None,
        huber_delta: float | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        iterations: int | None = None,
        batch_size: int | None = None,
        scale: str | None = None,
        seed: int | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, and wants each stored untouched under its name.
        for name, value in list(locals().items()):
            if name != "self":
                setattr(self, name, value)

    def fit(self, X: Any, y: Any) -> Self:
        """Raises ValueError for data or settings that cannot be fitted."""
        if y is None:
            raise ValueError("Regressor requires y to be passed, but the target y is None.")
        frame = self._frame(X, reset=True)
        target = str(y.name) if isinstance(y, pd.Series) and y.name is not None else "y"
        values = column_or_1d(check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), warn=True)
        check_consistent_length(frame, values)
        settings = {name: value for name, value in self.get_params().items() if value is not None}
        if not _is_frame(X):
            labels = np.atleast_1d(settings.get("categorical", [])).tolist()
            numeric = [name for name in frame.select_dtypes("number") if name not in labels]
            settings = {"numeric": numeric, "keep_codes": True, "keep_totals": True} | settings
        try:
            *names, target = unique_names([*frame.columns, target], "X")  # as the model will spell them
            self.model_ = fit(frame.set_axis(names, axis="columns").assign(**{target: values}), target, **settings)
        except InputError as error:
            raise ValueError(str(error)) from None
        self._names = names
        return self

    def predict(self, X: Any) -> Floats:
        """One prediction for each row. `model_.predict` also gives limits and notes."""
        check_is_fitted(self, "model_")
        frame = self._frame(X, reset=False).set_axis(self._names, axis="columns")
        return np.array(self.model_.predict(frame)["prediction"], float)

    @property
    def coef_(self) -> Floats:
        """θ for each column of X, if the model is a straight line in those columns."""
        form, slopes = self.model_.form, dict.fromkeys(self._names, 0.0)
        for fitted in form.mean.effects:
            effect = fitted.effect
            if form.link.log or not (isinstance(effect, Slope) and effect.is_straight and effect.column in slopes):
                raise AttributeError("This model is not one slope for each column. See model_.summary().")
            slopes[effect.column] += fitted.theta[0]
        return np.array(list(slopes.values()))

    @property
    def intercept_(self) -> float:
        """On the target's log scale where `model_.target_transform` is "log"."""
        return self.model_.intercept or 0.0

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """X under names of text and without its index, once scikit-learn has checked it against what `fit` saw."""
        if _is_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = (X if isinstance(X, pd.DataFrame) else X.to_pandas()).reset_index(drop=True)
            named = all(isinstance(name, str) for name in frame.columns)
            return frame if named else frame.set_axis(_numbered(frame.shape[1]), axis="columns")
        cells = validate_data(
            self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan", ensure_min_samples=2 if reset else 1
        )
        return pd.DataFrame(cells, columns=_numbered(cells.shape[1])).infer_objects()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _is_frame(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) or hasattr(table, "to_pandas")


def _numbered(columns: int) -> list[str]:
    return [f"x{place}" for place in range(columns)]
