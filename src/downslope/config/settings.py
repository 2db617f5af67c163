"""The one settings model behind the command line, downslope.toml, the Prefect run form and Python."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from downslope.config.addresses import conceal
from downslope.errors import InputError, suggestion

MAX_ITERATIONS = 5_000_000
CHOICES = ("cap", "log", "curve", "interaction", "words", "ridge")
# Settings are declared group by group; each entry names the first setting of its group.
GROUPS = {
    "source": "What to fit",
    "sheet": "Reading and cleaning",
    "form": "The model",
    "optimizer": "Gradient descent",
    "min_r2": "Gates",
    "name": "Running",
    "cron": "Schedule",
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}

Optimizer = Literal["auto", "batch", "momentum", "adam", "minibatch", "sgd"]
Scale = Literal["standard", "minmax", "mean", "whiten", "none"]
Cost = Literal["half-mse", "mse", "sse", "mae", "huber"]


class Settings(BaseModel):
    """One job: a source, a target and how to fit it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    source: str = Field("", description="a file, folder, glob or URL")
    target: str | None = Field(None, description="the column to predict (with no header: the last)")
    features: list[str] = Field([], description="the columns to use (default: every usable one)")
    exclude: list[str] = Field([], description="columns to leave out")
    weights: str | None = Field(None, description="a column of row weights")
    split_by: str | None = Field(None, description="validate by this column's groups, or forward in time for a date")

    sheet: str | None = Field(None, description="the workbook's sheet (default: the one with the table)")
    encoding: str | None = Field(None, description="the text encoding, such as cp1252 (default: detected)")
    separator: str | None = Field(None, description="one character, 'tab' or 'space' (default: detected)")
    header_line: int | None = Field(None, ge=0, description="the header's line; 0 for no header (default: detected)")
    decimal: Literal["point", "comma"] | None = Field(None, description="the decimal mark (default: per column)")
    date_order: Literal["day-first", "month-first", "year-first"] | None = Field(
        None, description="how to read 01/02/2024"
    )
    numeric: list[str] = Field([], description="columns to read as numbers")
    categorical: list[str] = Field([], description="columns to read as categories")
    missing: list[str] = Field([], description="more numbers that stand for a gap: 0 everywhere, or km:0 in one column")
    keep_codes: bool = Field(False, description="take repeated far-out numbers such as -999 as real values")
    keep_totals: bool = Field(False, description="take rows that look like totals as data")
    drop_duplicates: bool = Field(False, description="use only the first of identical rows")
    min_level_rows: int = Field(3, ge=1, description="levels with fewer rows are pooled")
    max_levels: int = Field(200, ge=2, description="the most levels that a column keeps")
    max_dropped: float = Field(0.5, ge=0, le=1, description="stop if a greater share of rows is unusable")

    form: Literal["auto", "plain"] | None = Field(
        None,
        description="plain is least squares on the cleaned columns; auto adds what cross-validation clearly favours "
        "(default: auto, unless descent is set by hand)",
    )
    log: list[str] = Field([], description="take the logarithm of these columns, the target included")
    curve: list[str] = Field([], description="let the line bend along these columns")
    interact: list[str] = Field([], description="add these products, each written A:B")
    forbid: list[str] = Field(
        [], description=f"what auto may not add: {', '.join(CHOICES)}; or for one column, such as log:price"
    )
    degree: int = Field(1, ge=1, le=20, description="add powers of each numeric feature up to this")
    no_intercept: bool = Field(False, description="fix the intercept at 0")
    penalty: Literal["ridge", "lasso", "elastic-net"] | None = Field(None, description="shrink the coefficients")
    strength: float | None = Field(None, gt=0, description="the penalty's strength (default: by cross-validation)")
    l1_ratio: float = Field(0.5, gt=0, lt=1, description="the lasso's share of an elastic net")

    optimizer: Optimizer = Field("auto", description="the kind of descent; batch once a rate or a count is given")
    learning_rate: float | None = Field(None, gt=0, description="the step size (default: derived from the data)")
    iterations: int | None = Field(
        None, ge=0, le=MAX_ITERATIONS, description="exactly this many steps or epochs (default: until converged)"
    )
    init: str | None = Field(None, description="the starting θ in the scaled space: zeros, ones or a,b,...")
    scale: Scale = Field("standard", description="feature scaling")
    cost: Cost = Field("half-mse", description="the cost to minimise")
    huber_delta: float | None = Field(None, gt=0, description="where the Huber cost turns linear (default: derived)")
    batch_size: int | None = Field(None, ge=1, description="rows per minibatch step (default: derived)")
    seed: int = Field(0, ge=0, description="the shuffling seed of minibatch and sgd")
    compare: bool = Field(False, description="also plot other learning rates and optimisers")

    min_r2: float | None = Field(None, le=1, description="fail below this cross-validated R²")
    max_error: float | None = Field(None, ge=0, description="fail above this mean absolute error")
    min_rows: int | None = Field(None, ge=1, description="fail with fewer usable rows")
    max_worsening: float | None = Field(
        None, ge=0, description="fail if the error exceeds the current model's by this share (0.1 is 10%)"
    )
    accept: bool = Field(False, description="publish even though the input looks collapsed")

    name: str | None = Field(None, description="the job's name (default: the file's stem)")
    reports: str = Field("reports", description="where reports go")
    keep: int | None = Field(None, ge=1, description="delete all but this many runs (default: keep all)")
    dask: str | None = Field(None, description="scan on the Dask cluster at this address, or 'local'")
    no_cache: bool = Field(False, description="read every file again, and store nothing for the next run")

    cron: str | None = Field(None, description="a cron line, such as '0 6 * * *'")
    every: str | None = Field(None, description="an interval, such as 20s, 15m, 6h or 1d")
    timezone: str | None = Field(None, description="the cron line's zone (default: this machine's)")

    @field_validator(
        "features", "exclude", "numeric", "categorical", "log", "curve", "interact", "forbid", mode="before"
    )
    @classmethod
    def _names(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("source", "reports", mode="before")
    @classmethod
    def _address(cls, value: Any) -> Any:
        return conceal(os.fspath(value)) if isinstance(value, str | os.PathLike) else value

    @field_validator("missing", mode="before")
    @classmethod
    def _codes(cls, value: Any) -> Any:
        codes = [str(code) for code in (value if isinstance(value, list | tuple) else [value])]
        for code in codes:
            parse_numbers(code.rpartition(":")[2])
        return codes

    @field_validator("init", mode="before")
    @classmethod
    def _start(cls, value: Any) -> Any:
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
        if isinstance(text, str) and text not in ("zeros", "ones"):
            parse_numbers(text)
        return text

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        value = value and {"tab": "\t", "\\t": "\t", "space": " "}.get(value.lower(), value)
        if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n'):
            raise ValueError("give one character, 'tab' or 'space'")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "utf-8")
        except LookupError:
            raise ValueError(f'"{value}" is not an encoding; try utf-8, cp1252 or utf-16') from None
        return value and codecs.lookup(value).name

    @field_validator("name")
    @classmethod
    def _folder_name(cls, value: str | None) -> str | None:
        if value is not None and (not re.fullmatch(r"\w[\w .+-]{0,79}(?<![. ])", value) or value == "index.md"):
            raise ValueError("a job's name is its folder: use up to 80 letters, digits, spaces, dots and dashes")
        return value

    @field_validator("every")
    @classmethod
    def _interval(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"[1-9]\d{0,7} ?[smhdw]", value.lower()):
            raise ValueError("write an interval such as 20s, 15m, 6h or 1d")
        return value and value.lower()

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        for conflict in self._conflicts():
            raise ValueError(conflict)
        return self

    def _conflicts(self) -> Iterator[str]:
        if self.strength is not None and self.penalty is None:
            yield "--strength needs --penalty ridge, lasso or elastic-net"
        if self.l1_ratio != 0.5 and self.penalty != "elastic-net":
            yield "--l1-ratio applies only to --penalty elastic-net"
        if self.penalty and self.robust:
            yield f"a penalty is chosen and applied on a squared cost, so it cannot go with --cost {self.cost}"
        if self.penalty in ("lasso", "elastic-net") and self.optimizer in ("adam", "minibatch", "sgd"):
            yield f"{self.optimizer} never settles on exact zeros; use batch or momentum with --penalty {self.penalty}"
        if self.penalty in ("lasso", "elastic-net") and self.scale == "whiten":
            yield f"--scale whiten mixes the terms, so --penalty {self.penalty} could not set any one to zero"
        if self.huber_delta is not None and self.cost != "huber":
            yield "--huber-delta applies only to --cost huber"
        if self.batch_size is not None and self.optimizer != "minibatch":
            yield "--batch-size applies only to --optimizer minibatch"
        if self.form == "auto" and (self.robust or self.no_intercept or self.degree > 1):
            yield (
                "--form auto compares squared costs with an intercept; drop it, or --degree, --no-intercept and --cost"
            )
        if self.dask and self.drop_duplicates:
            yield "--drop-duplicates must see every row in one process, so it cannot go with --dask"
        if self.cron and self.every:
            yield "give --cron or --every, not both"
        for entry in self.forbid:
            if (kind := entry.partition(":")[0]) not in CHOICES:
                yield f'--forbid takes {", ".join(CHOICES)}, not "{kind}".{suggestion(kind, CHOICES)}'

    @property
    def robust(self) -> bool:
        return self.cost in ("mae", "huber")

    @property
    def searches(self) -> bool:
        """Whether the form is chosen by cross-validation."""
        by_hand = (self.learning_rate, self.iterations, self.init) != (None, None, None) or self.optimizer != "auto"
        textbook = by_hand or self.degree > 1 or self.no_intercept or self.robust
        return self.form == "auto" or (self.form is None and not textbook and self.penalty is None)

    @property
    def method(self) -> Optimizer:
        """The optimiser that runs."""
        stepped = self.learning_rate is not None or self.iterations is not None
        return "batch" if self.optimizer == "auto" and stepped else self.optimizer

    @property
    def interval_seconds(self) -> int | None:
        return int(self.every[:-1]) * _SECONDS[self.every[-1]] if self.every else None

    def given(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)

    def of_the_fit(self) -> dict[str, Any]:
        """The given settings that bear on θ: not the source's address, the gates or the way of running."""
        names = list(Settings.model_fields)
        bearing = set(names[1 : names.index("min_r2")]) - {"compare"}
        return {name: value for name, value in self.given().items() if name in bearing}


def differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """The names of the settings that differ, other than in letter case."""
    return sorted(key for key in {*before, *after} if str(before.get(key)).casefold() != str(after.get(key)).casefold())


def parse_numbers(text: str) -> list[float]:
    """A θ as typed: finite numbers with commas between them."""
    try:
        numbers = [float(part) for part in text.replace("−", "-").split(",")]
    except ValueError:
        raise ValueError(f'"{text}" is not a list of numbers such as 0,1.5') from None
    if not all(abs(number) < 1e100 for number in numbers):
        raise ValueError(f'"{text}" holds a number beyond 1e100')
    return numbers


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


def make_settings(values: Mapping[str, Any], place: str = "") -> Settings:
    """Validated settings, or one message on the first fault. `place` names the file that the values came from."""
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0]) if fault["loc"] else ""
        if fault["type"] == "extra_forbidden":
            message = f'"{key}" is not a setting.{suggestion(key, Settings.model_fields)}'
        else:
            subject = f"{key if place else option(key)}: " if key else ""
            message = subject + fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}: {message}" if place else message) from None
