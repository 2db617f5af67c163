"""Large files, against the fastest peer for each."""

from dataclasses import dataclass

import pandas as pd
from checks import Errors, check_same_theta
from timing import Bench, Timing, heading, row

HELD_OUT_ROWS = 100_000


@dataclass(frozen=True)
class Case:
    """A generated table, the peer to beat on it, and by how much."""

    kind: str
    rows: int
    ending: str
    peer: str
    goal: str

    def __str__(self) -> str:
        return f"`{self.kind}`, {self.rows:,} rows, {'CSV' if self.ending == 'csv' else 'Parquet'}"


STRAIGHT = (
    Case("numeric", 9_000_000, "parquet", "Intel", "3×"),
    Case("numeric", 9_000_000, "csv", "Intel", "2×"),
    Case("numeric", 900_000, "csv", "Intel", "1.4×"),
    Case("wide", 60_000, "parquet", "Intel", "2×, 700 MB"),
    Case("mixed", 5_000_000, "parquet", "glum", "8×"),
    Case("mixed", 5_000_000, "csv", "glum", "6×"),
)
CURVED = Case("curved", 4_000_000, "parquet", "LightGBM", "2×, 800 MB")


def large(bench: Bench) -> None:
    """Each table through the command, the flow and Python, beside its peer and the time of reading alone."""
    heading(
        "Large tables", "Table", "`--no-track`", "Tracked", "`fit`", "Reading alone", "Peer", "Its time", "Lead", "Goal"
    )
    for case in STRAIGHT:
        path = bench.table(case.kind, case.rows, case.ending)
        ours, peer = bench.run(path, "--no-track"), bench.peer("linear", case.peer.lower(), path)
        check_same_theta(ours, peer)
        _show(bench, case, ours, peer)
    _curved(bench)


def _curved(bench: Bench) -> None:
    path = bench.table(CURVED.kind, CURVED.rows, CURVED.ending)
    held_out = bench.table(CURVED.kind, HELD_OUT_ROWS, CURVED.ending, seed=1)
    ours, unseen = bench.run(path, "--no-track"), pd.read_parquet(held_out)
    own = Errors.of_model(bench.model_of(ours), unseen, "y")
    peer = bench.peer("boosting", "lightgbm", path, held_out, "y")
    _show(bench, CURVED, ours, peer)
    share = own.mae / Errors.of_peer(peer, unseen["y"]).mae
    print(f"\nOn {HELD_OUT_ROWS:,} unseen `curved` rows, Downslope's error is {share:.3f} of LightGBM's (goal: 0.9).")


def _show(bench: Bench, case: Case, ours: Timing, peer: Timing) -> None:
    path = bench.table(case.kind, case.rows, case.ending)
    others = (bench.run(path), bench.fit(path), bench.peer("reading", path))
    row(case, ours, *(timing.time for timing in others), case.peer, peer, ours.lead_over(peer), case.goal)
