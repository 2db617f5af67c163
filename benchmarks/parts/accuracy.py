"""Error and time on real tables, against boosting. The tables that guided the model's design are reported apart."""

import json
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean

import pandas as pd
from checks import Errors
from real_tables import KEPT_ASIDE, MOST_ROWS, TUNED, RealTable
from timing import Bench, Timing, heading, row

GROUPS = {"kept aside": KEPT_ASIDE, "tuned on": TUNED}
MOST_ROWS_FOR_EBM = 1_000
FEWEST_ROWS_FOR_THE_LEAD = 1_000


@dataclass(frozen=True)
class Match:
    """Downslope and a peer on one table. The errors are shares of the peer's."""

    rows: int
    mae: float
    rmse: float
    stated: float  # the error that the report gave, as a share of that on the held-out rows
    coverage: float
    ours: Timing
    peer: Timing


def accuracy(bench: Bench) -> None:
    """Against CatBoost, on every table."""
    _against(bench, "CatBoost", MOST_ROWS)


def ebm(bench: Bench) -> None:
    """Against InterpretML's Explainable Boosting Machine, on the smaller tables."""
    _against(bench, "EBM", MOST_ROWS_FOR_EBM)


def _against(bench: Bench, peer: str, most_rows: int) -> None:
    bench, every = replace(bench, repeats=1), []  # the mean over the tables is steady enough
    for group, tables in GROUPS.items():
        title = f"Error as a share of {peer}'s: tables {group}"
        heading(title, "Table", "Rows", "MAE", "RMSE", "Stated error", "In the 95% interval", "Downslope", peer, "Lead")
        matches = []
        for table in (table for table in tables if len(table.split()[0]) <= most_rows):
            matches.append(match := _match(bench, table, peer))
            errors = (f"{match.mae:.2f}", f"{match.rmse:.2f}", f"{match.stated:.2f}", f"{match.coverage:.1%}")
            times = (match.ours.time, match.peer.time, match.ours.lead_over(match.peer))
            row(f"{table.package}/{table.name}", f"{match.rows:,}", *errors, *times)
        mae, rmse = geometric_mean(match.mae for match in matches), geometric_mean(match.rmse for match in matches)
        stated, coverage = geometric_mean(match.stated for match in matches), fmean(match.coverage for match in matches)
        row("Mean", "", f"{mae:.3f}", f"{rmse:.3f}", f"{stated:.2f}", f"{coverage:.1%}", "", "", _lead(matches))
        every += matches
    if larger := [match for match in every if match.rows >= FEWEST_ROWS_FOR_THE_LEAD]:
        longest = max(match.ours.seconds for match in larger)
        print(
            f"\nOn the {len(larger)} tables of {FEWEST_ROWS_FOR_THE_LEAD:,} rows or more, the lead is {_lead(larger)} "
            f"(goal: 2×), and the longest run takes {longest:.1f} s (goal: 10 s)."
        )


def _lead(matches: list[Match]) -> str:
    return f"{geometric_mean(match.peer.seconds / match.ours.seconds for match in matches):.1f}×"


def _match(bench: Bench, table: RealTable, peer: str) -> Match:
    training, held_out = (bench.folder / f"{table.package}-{table.name}{part}.csv" for part in ("", "-held-out"))
    known, unseen = table.split()
    known.to_csv(training, index=False)
    unseen.to_csv(held_out, index=False)
    ours = bench.run(training, "--no-track", target=table.target)
    own = Errors.of_model(bench.model_of(ours), pd.read_csv(held_out), table.target)
    theirs = bench.peer("boosting", peer.lower(), training, held_out, table.target)
    other = Errors.of_peer(theirs, unseen[table.target])
    stated = json.loads(ours.output)["validation"]["mae"] / own.mae
    return Match(len(known), own.mae / other.mae, own.rmse / other.rmse, stated, own.coverage, ours, theirs)
