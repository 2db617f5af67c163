"""result.json, as typed records. Keys added since 0.1.0 have defaults, so that every earlier file opens."""

import json
import math
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from downslope.config.frozen import FrozenModel
from downslope.errors import DownslopeError, InputError, TrainingError
from downslope.version import RESULT_FORMAT, VERSION

RUN_STAMP = "%Y-%m-%d_%H%M%S_%f"  # a run's name is its time in UTC, to the millisecond


def run_time(run: str) -> datetime:
    """When the run of this name was made."""
    return datetime.strptime(run, RUN_STAMP).replace(tzinfo=UTC)


def _finite_or_none(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


Figure = Annotated[float | None, BeforeValidator(_finite_or_none)]  # null where it is undefined


class StoredRecord(FrozenModel):
    """Part of a job's history. Keys that a later version adds are passed over."""

    model_config = ConfigDict(extra="ignore")

    def as_dict(self) -> dict[str, Any]:
        """The record as JSON's plain types."""
        return self.model_dump(mode="json")

    def to_json(self) -> bytes:
        """The record as its file holds it."""
        return (json.dumps(self.as_dict(), indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


class Rows(StoredRecord):
    """How many rows were read, and what became of them."""

    read: int
    used: int = Field(ge=1)
    dropped: int


class PenaltyUsed(StoredRecord):
    """The penalty that the user asked for, with the strength that was applied."""

    kind: str
    strength: Figure


class ScaledTheta(StoredRecord):
    """θ in the space where descent ran."""

    intercept: Figure
    theta: dict[str, Figure]


class Training(StoredRecord):
    """How descent went."""

    optimizer: str
    learning_rate: Figure
    iterations: int
    refinements: int = 0  # the last so many of those, which went over the rows to refine θ
    converged: bool
    initial_cost: Figure
    final_cost: Figure
    optimal_cost: Figure
    distance: Figure

    @property
    def excess_cost(self) -> float:
        """How far above the minimum descent ended, as a share of the cost that it ended with."""
        if self.converged or not self.final_cost or self.optimal_cost is None:
            return 0.0
        return 1 - self.optimal_cost / self.final_cost


class Scores(StoredRecord):
    """Errors on rows that the fit had not seen, in the target's units."""

    r2: Figure
    mae: Figure
    rmse: Figure
    baseline_mae: Figure = None  # of guessing the average
    forward_mae: Figure = None  # on the latest rows, from a fit to the earlier ones


class FileCounts(StoredRecord):
    """How much reading the run took."""

    read: int
    cached: int
    passes: int


class NumberSummary(StoredRecord):
    """A numeric or date column's distribution, in brief."""

    mean: float
    deviation: float = Field(ge=0)
    span: float = Field(ge=0)  # from the 10th to the 90th percentile
    gaps: float = Field(ge=0, le=1)  # the share of rows
    date: bool


class LevelSummary(StoredRecord):
    """The share of rows that each of a category's commonest levels holds."""

    shares: dict[str, float]


class FindingText(StoredRecord):
    """A finding, worded for the command line."""

    code: str
    message: str


class NewRows(StoredRecord):
    """How the job's current model did on the rows that it had not seen."""

    count: int
    mae: Figure = None
    bias: Figure = None  # the mean of actual − prediction
    coverage: Figure = None  # the share of rows between `lower` and `upper`
    scored: int = 0  # the rows behind these three figures: on a large source, a sample of the new ones
    estimated: bool = False  # whether `count` is scaled up from a sample
    promised_mae: Figure = None  # what the model's own run had led one to expect
    run: str | None = None  # the run that the model came from


class ScoringOutcome(StoredRecord):
    """What came of pricing the job's `score` rows."""

    rows: int
    output: str
    run: str | None  # the run that the model came from
    failure: str | None = None
    message: str


class FitSummary(StoredRecord):
    """The part of result.json that describes the fit, and owes nothing to the job's history."""

    target: str
    form: Literal["auto", "plain"]
    target_transform: Literal["log"] | None
    smearing: Figure
    penalty: PenaltyUsed | None
    rows: Rows
    intercept: Figure
    theta: dict[str, float]
    scaled: ScaledTheta
    standard_errors: dict[str, Figure]
    uncertainty: dict[str, Figure]  # of each θ and of INTERCEPT, also where there is no classical standard error
    strongest: list[str]  # the terms that matter most, best first
    importance: dict[str, float] = Field(default_factory=dict)  # each column's typical effect, in the target's units
    training: Training
    validation: Scores
    files: FileCounts
    inputs: dict[str, NumberSummary | LevelSummary]  # the target and the columns that the model uses
    data_hash: str
    guesses: list[str] = Field(default_factory=list)  # those that drop or rescale, each in a line with its override
    note: str | None = None  # such as that choosing an optimiser made the model plain


class RunHeader(StoredRecord):
    """Which run this is, and what came of it."""

    format: Literal[1] = RESULT_FORMAT
    version: str = VERSION
    name: str
    run: str
    report: str
    model: str
    passed: bool
    published: bool  # whether its model became the current one; a trial passes, but is not published
    failure: str | None
    verdict: str = ""


class RunResult(FitSummary, RunHeader):
    """The whole of result.json."""

    findings: list[FindingText]
    new_rows: NewRows | None = None
    scoring: ScoringOutcome | None = None
    settings: dict[str, Any]
    sources: list[str]  # digests of the source's address

    @model_validator(mode="before")
    @classmethod
    def _published_if_passed(cls, values: Any) -> Any:
        """In 0.1.0 every run that passed was published."""
        return {"published": values.get("passed"), **values} if isinstance(values, dict) else values

    @property
    def time(self) -> datetime:
        """When the run was made, in UTC."""
        return run_time(self.run)

    @property
    def outcome(self) -> Literal["passed", "trial", "failed"]:
        """What came of the run, in one word."""
        if not self.passed:
            return "failed"
        return "passed" if self.published else "trial"

    def errors(self) -> list[DownslopeError]:
        """What a caller is to raise or print: a failed gate, and then failed scoring."""
        errors: list[DownslopeError] = []
        if self.failure:
            errors.append(TrainingError(f"{self.failure} The model was not published."))
        if self.scoring and self.scoring.failure:
            errors.append(InputError(self.scoring.failure))
        return errors

    def found(self, code: str) -> bool:
        """Whether the run has a finding with this code."""
        return any(finding.code == code for finding in self.findings)


class JobStatus(StoredRecord):
    """job.json: which source the job belongs to, and what came of its last run."""

    sources: list[str]
    time: str | None = None  # in UTC
    passed: bool | None = None
    verdict: str | None = None  # None until a run has ended
    run: str | None = None  # None if the last run left no report
    current: str | None = None  # the run whose model was last made current, to restore it from
