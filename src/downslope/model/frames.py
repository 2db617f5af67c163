"""A model's answers as pandas DataFrames."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from downslope.config.settings import make_settings
from downslope.keywords import OF_PREDICT, refuse_ignored, worded_for_python
from downslope.model.model import Model
from downslope.model.predict import check_level, open_predictor
from downslope.model.student_t import t_quantiles, two_sided_p
from downslope.wording import INTERCEPT


def predicted_frame(model: Model, data: Any, explain: bool, level: float, reading: dict[str, Any]) -> pd.DataFrame:
    """The outputs for each row, under the index of a DataFrame. A Series is one row, or the model's only column."""
    if isinstance(data, pd.Series):
        is_column = model.input_names == [str(data.name)] and model.input_names[0] not in data.index
        data = data.to_frame() if is_column else pd.DataFrame([data.to_dict()], [0 if data.name is None else data.name])
    with worded_for_python():
        refuse_ignored("explain" if explain else "predict", data, reading, OF_PREDICT)
        with open_predictor(model, data, make_settings(reading), explain, level) as predictor:
            tables = list(predictor.tables(with_inputs=False)) or [predictor.empty(with_inputs=False)]
    frame: pd.DataFrame = pa.concat_tables(tables).to_pandas()
    return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame


def summary_frame(model: Model, level: float) -> pd.DataFrame:
    """θ with its standard error, interval and two-sided p-value. These are NaN where the fit gives none."""
    with worded_for_python():
        check_level(level)
    names, theta = list(model.theta), list(model.theta.values())
    errors = [model.standard_errors.get(name) for name in names]
    if model.intercept is not None:
        names, theta, errors = [INTERCEPT, *names], [model.intercept, *theta], [model.intercept_standard_error, *errors]
    frame = pd.DataFrame({"theta": theta, "standard_error": errors}, pd.Index(names, name="term"), dtype=float)
    df = model.df_resid or np.inf
    margin = t_quantiles([(1 + level) / 2], df)[0] * frame.standard_error
    p_values = two_sided_p((frame.theta / frame.standard_error).to_numpy(), df)
    return frame.assign(lower=frame.theta - margin, upper=frame.theta + margin, p_value=p_values)
