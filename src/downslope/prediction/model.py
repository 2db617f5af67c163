"""The model as users hold it, and model.json."""

import html
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa
from pydantic import Field, ValidationError

from downslope.config import limits
from downslope.config.settings import make_settings
from downslope.errors import InputError
from downslope.prediction.equation import Equation
from downslope.prediction.new_rows import Predictor, needed_names
from downslope.sources.files import scratch_folder, write_whole
from downslope.sources.source import open_source
from downslope.version import VERSION
from downslope.wording import figure

if TYPE_CHECKING:
    import pandas as pd

FORMAT: Literal[1] = 1


class Model(Equation):
    """A fitted linear model. `intercept` and `theta` are in the data's own units, or on the log scale of the target
    where `target_transform` is "log"."""

    format: Literal[1] = FORMAT
    version: str = VERSION
    run: str | None = None  # the run folder that it came from
    settings: dict[str, Any] = Field(default_factory=dict)
    standard_errors: dict[str, float | None] = Field(default_factory=dict)
    validation: dict[str, float | None] = Field(default_factory=dict)
    findings: tuple[dict[str, str], ...] = ()
    cost_history: list[float] = Field(default_factory=list)

    @property
    def target(self) -> str:
        return self.plan.target.name

    @property
    def target_transform(self) -> str | None:
        return "log" if self.form.log_target else None

    def predict(self, data: Any, **reading: Any) -> "pd.DataFrame":
        """The columns prediction, lower, upper and notes for each row of a DataFrame, Arrow table, dict or file."""
        import pandas as pd

        settings = make_settings(reading)
        with scratch_folder() as scratch:
            source = open_source(data, settings, scratch, needed_names(self), may_be_empty=True)
            predictor = Predictor(self, source, settings)
            parts = [predictor.priced(block)[1] for block in predictor.batches()]
        frame = pa.concat_tables(parts or [predictor.outputs(source.sample_table())]).to_pandas()
        return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame

    def to_json(self) -> bytes:
        # Every value is written out, so that the file does not lean on this version's defaults.
        head = {"format": self.format, "target": self.target, "target_transform": self.target_transform}
        first = self.model_dump(mode="json", include={"intercept", "theta", "smearing"})
        fields = (
            f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"
            for key, value in (head | first | self.model_dump(mode="json")).items()
        )
        return ("{\n" + ",\n".join(fields) + "\n}\n").encode()

    def save(self, path: str | os.PathLike[str]) -> None:
        write_whole(Path(path), self.to_json())

    def _summary(self) -> tuple[str, list[tuple[str, str, str]], list[str]]:
        target = f"log({self.target})" if self.form.log_target else self.target
        scores = (
            f"cross-validated R² {figure(self.validation.get('r2'), 3)}, "
            f"mean absolute error {figure(self.validation.get('mae'))}"
        )
        theta = ({} if self.intercept is None else {"(intercept)": self.intercept}) | self.theta
        rows = [(name, figure(value, 5), figure(self.standard_errors.get(name), 3)) for name, value in theta.items()]
        more = [(f"and {len(rows) - 30} more", "", "")] if len(rows) > 30 else []
        return (
            f"Model of {target}: {scores}",
            rows[:30] + more,
            [finding.get("message", "") for finding in self.findings],
        )

    def __repr__(self) -> str:
        title, rows, findings = self._summary()
        width = max(len(name) for name, _, _ in rows)
        return "\n".join(
            [title, *(f"  {name:{width}}  {value:>14}" for name, value, _ in rows), *(f"! {text}" for text in findings)]
        )

    __str__ = __repr__

    def _repr_html_(self) -> str:
        title, rows, findings = self._summary()
        body = "".join("<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
        notes = "".join(f"<li>{html.escape(text)}</li>" for text in findings)
        table = f"<table><tr><th>Term</th><th>θ</th><th>Standard error</th></tr>{body}</table>"
        return (
            '<div class="tex2jax_ignore '
            f'mathjax_ignore"><p><b>{html.escape(title)}</b></p>{table}<ul>{notes}</ul></div>'
        )


def load_model(path: str | os.PathLike[str]) -> Model:
    """Reads and validates a model.json. A job's or a run's folder stands for the model in it."""
    file = Path(path) / "model.json" if Path(path).is_dir() else Path(path)
    try:
        if file.stat().st_size > limits.MODEL_BYTES:
            raise InputError(f"{file} is larger than the limit for a model, {limits.MODEL_BYTES // 2**20} MB.")
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the model {file}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file} is not a model: it is not complete JSON. Give a model.json from a run.") from None
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(f"{file} is not a model. Give the model.json of a run.")
    if document["format"] != FORMAT:
        raise InputError(
            f"{file} has format {str(document['format'])[:20]}, and this version reads {FORMAT}. Upgrade Downslope."
        )
    try:
        return Model.model_validate(
            {key: value for key, value in document.items() if key not in ("target", "target_transform")}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "its content"
        raise InputError(
            f"{file} is not a valid model ({place}: {fault['msg']}). Give the model.json of a run."
        ) from None
