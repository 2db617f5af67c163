"""`downslope init`."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

from downslope import stages
from downslope.cleaning.columns import Category
from downslope.cleaning.schema import Schema
from downslope.config.addresses import shown
from downslope.config.jobs import JOBS_FILE
from downslope.config.settings import Settings, make_settings
from downslope.errors import InputError
from downslope.runs.identity import default_name
from downslope.sources.files import write_whole, writing
from downslope.version import JOBS_FORMAT
from downslope.wording import printable

_SUGGESTIONS: dict[str, dict[str, Any]] = {
    "The model": {"exclude": [], "form": "plain"},
    "Gates. A run that fails one still writes its report, but does not replace the model": {
        "min_r2": 0.5,
        "max_error": 1000,
        "min_rows": 100,
        "max_worsening": 0.1,
    },
    "For `downslope schedule`. Give cron or every, not both": {
        "cron": "0 6 * * *",
        "every": "6h",
        "timezone": "Europe/Paris",
        "keep": 100,
    },
}


def main(options: dict[str, Any]) -> int:
    path, settings = Path(JOBS_FILE), make_settings(options)
    refusal = InputError(
        f"{path} already exists, and is left as it is. Add a [jobs.NAME] table to it, or move it away."
    )
    if path.exists() or path.is_symlink():
        raise refusal
    if shown(settings.source) != settings.source:
        raise InputError(
            f"The address may hold a credential, which does not belong in {path}. Put that part in an environment "
            "variable, and write it in the address as ${NAME}, within single quotes."
        )
    with stages.unrecorded(settings.model_copy(update={"form": "plain"})) as job:
        plan = stages.clean(job, stages.load(job)).plan
    name = settings.name or default_name(settings.source)
    with writing(path):
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise refusal from None
    try:
        write_whole(path, _jobs_file(name, settings, plan).encode())
    except InputError:
        path.unlink()
        raise
    print(f"Wrote {path}. Read it, then try: downslope run")
    return 0


def _toml(value: Any) -> str:
    """JSON's strings, numbers, booleans and lists are TOML's too, once DEL is escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _jobs_file(name: str, settings: Settings, plan: Schema) -> str:
    given = {"source": settings.source, "target": plan.target.name}
    given |= {key: value for key, value in settings.given().items() if key not in ("name", "target")}
    lines = [
        "# Downslope's jobs. `downslope run` runs them all, and `downslope schedule` serves them.",
        "# Paths are relative to this file. Every option of `downslope run --help` is a key here, with _ for -.",
        f"format = {JOBS_FORMAT}",
        "",
        f"[jobs.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _toml(name)}]",
        *(f"{key} = {_toml(value)}" for key, value in given.items()),
        "",
    ]
    kinds: dict[str, list[str]] = {"Numbers": [], "Dates": [], "Categories": [], "Left out": list(plan.ignored)}
    telling = {column.name for column in plan.telling}
    for column in plan.features:
        kind = "Categories" if isinstance(column, Category) else "Dates" if column.date_order else "Numbers"
        if column.name == column.source:
            kinds[kind if column.name in telling else "Left out"].append(column.name)
    for kind, names in kinds.items():
        lines += textwrap.wrap(
            printable(f"{kind}: {', '.join(names)}"), 100, initial_indent="# ", subsequent_indent="#   "
        ) * bool(names)
    for heading, examples in _SUGGESTIONS.items():
        lines += ["", f"# {heading}."]
        lines += [
            f"# {key} = {_toml(value)}  # {Settings.model_fields[key].description}"
            for key, value in examples.items()
            if key not in given
        ]
    return "\n".join(lines) + "\n"
