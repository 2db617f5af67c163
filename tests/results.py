"""Made-up records of runs, for testing a job's history without fitting anything."""

from downslope.runs.result import RunResult

RUN = "2025-03-01_060000_000"


def numbers(mean=1000.0, deviation=200.0, gaps=0.0, date=False, span=None):
    return {
        "mean": mean,
        "deviation": deviation,
        "span": 2.5 * deviation if span is None else span,
        "gaps": gaps,
        "date": date,
    }


def made_up(
    target="price", rows=1000, mae=20.0, r2=0.9, converged=True, final_cost=1.0, scale=None, inputs=None, **others
):
    """A run that passed. `scale` is its target's summary."""
    costs = dict.fromkeys(("learning_rate", "initial_cost", "optimal_cost", "distance"), 1.0)
    return RunResult.model_validate(
        {
            "name": "sales",
            "run": RUN,
            "report": "report.md",
            "model": "model.json",
            "passed": True,
            "failure": None,
            "verdict": "It is off by 20.",
            "target": target,
            "form": "plain",
            "target_transform": None,
            "smearing": 1.0,
            "penalty": None,
            "rows": {"read": rows, "used": rows, "dropped": 0},
            "intercept": 5.0,
            "theta": {"area": 10.0},
            "scaled": {"intercept": 1.0, "theta": {"area": 1.0}},
            "standard_errors": {"area": 0.1},
            "uncertainty": {"(intercept)": 1.0, "area": 0.1},
            "strongest": ["area"],
            "training": {
                "optimizer": "momentum",
                "iterations": 30,
                "converged": converged,
                **costs,
                "final_cost": final_cost,
            },
            "validation": {"r2": r2, "mae": mae, "rmse": mae, "baseline_mae": 160.0},
            "findings": [],
            "files": {"read": 1, "cached": 0, "passes": 1},
            "inputs": {target: scale or numbers(), **(inputs or {})},
            "settings": {"target": target},
            "data_hash": "0",
            "sources": ["a"],
            **others,
        }
    )
