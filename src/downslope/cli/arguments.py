"""The command line, built from the settings model."""

import argparse
import re
import typing
from collections.abc import Collection
from typing import Any, NoReturn

import shtab

from downslope.config.settings import GROUPS, Settings, option
from downslope.errors import suggestion
from downslope.version import VERSION

_ALL = list(Settings.model_fields)[1:]
_SCHEDULE = ("cron", "every", "timezone")
READING = ("sheet", "encoding", "separator", "header_line", "decimal", "date_order")
_OF_COST = [*_ALL[: _ALL.index("form")], "degree", "no_intercept", "cost", "huber_delta", "reports"]
_PLACEHOLDERS = {
    "COLUMN": "target features exclude weights split_by numeric categorical log curve",
    "A:B": "interact",
    "KIND": "forbid",
    "CODE": "missing",
    "DIR": "reports",
    "ADDRESS": "dask",
    "NAME": "name sheet encoding",
}
_EXAMPLES = {
    "": """downslope run                                 the bundled car, salary and house examples
downslope run sales.csv --target price        your own table
downslope predict reports/sales new.csv       price new rows
downslope COMMAND --help                      a command's options""",
    "run": """downslope run                                 the jobs in downslope.toml, or else the examples
downslope run sales.xlsx --target price --open
downslope run 'exports/*.parquet' --target price --split-by sold --no-track
downslope run food.txt --scale none --learning-rate 0.01 --iterations 1500""",
    "predict": """downslope predict reports/sales/model.json new.csv --output priced.csv
downslope predict reports/sales/model.json --set area=1650 --set bedrooms=3""",
    "cost": "downslope cost food.txt --target column_2 --theta=0,0 --theta=-1,2",
    "export": "downslope export reports/sales/model.json --as sql",
    "init": "downslope init sales.csv --target price --cron '0 6 * * *'",
    "schedule": """downslope schedule                            the jobs in downslope.toml
downslope schedule sales.csv --target price --every 6h""",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        unknown = re.match(
            r"unrecognized arguments: .*?(--[\w-]+)|.*invalid choice: '([^']*)' \(choose from (.*)\)", message
        )
        if unknown:
            known = (
                re.findall(r"[\w-]+", unknown[3])
                if unknown[3]
                else [*map(option, _ALL), "--no-track", "--json", "--output"]
            )
            message += "." + suggestion(unknown[1] or unknown[2], set(known) - {unknown[1]})
        self.exit(2, f"Error: {message.rstrip('.')}{'' if message.endswith('?') else '.'} See {self.prog} --help.\n")


def _shape(name: str) -> dict[str, Any]:
    return {
        "epilog": "examples:\n" + "\n".join(f"  {line}" for line in _EXAMPLES[name].splitlines()),
        "formatter_class": lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=32),
        "allow_abbrev": False,
    }


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "downslope", description="From a raw table to a linear model and a report, by gradient descent.", **_shape("")
    )
    parser.add_argument("--version", action="version", version=f"downslope {VERSION}")
    shtab.add_argument_to(parser, "--completion", help="print a completion script for this shell")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND", prog="downslope")

    def command(name: str, summary: str, usage: str, *operands: tuple[str, str, str | None]) -> argparse.ArgumentParser:
        own = commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + ".", usage=f"downslope {name} {usage}",
            argument_default=argparse.SUPPRESS, **_shape(name),
        )  # fmt: skip
        for operand, help_text, count in operands:
            own.add_argument(operand, nargs=count, default=None, help=help_text).complete = shtab.FILE  # type: ignore[attr-defined]
        return own

    job = ("source", "a file, folder, glob or URL; or a job's name; or a .toml file of jobs", "?")
    model = ("model", "a model.json, or the folder that holds it", None)
    run = command("run", "fit a table and write its report", "[SOURCE | JOB] [options]", job)
    run.add_argument("--no-track", action="store_true", help="the same run and report, without Prefect")
    run.add_argument("--json", action="store_true", help="print each job's result.json as one line")
    run.add_argument("--open", action="store_true", help="open the report in a browser")
    _add_settings(run, set(_ALL) - set(_SCHEDULE))
    predict = command(
        "predict",
        "price new rows with a saved model",
        "MODEL [SOURCE | --set COLUMN=VALUE ...] [options]",
        model,
        ("source", "the new rows", "?"),
    )
    predict.add_argument("--set", action="append", metavar="COLUMN=VALUE", help="one cell of a single row")
    predict.add_argument(
        "--output", "-o", metavar="FILE", help="a CSV, Parquet or .xlsx file, or a table (default: standard output)"
    )
    predict.add_argument("--explain", action="store_true", help="add each column's share of each prediction")
    predict.add_argument(
        "--level", type=float, metavar="X", help="the share of rows that lower and upper should hold (default: 0.95)"
    )
    _add_settings(predict, ["query", *READING])
    cost = command(
        "cost", "try lines by hand: the cost of each guessed θ", "SOURCE --theta=A,B ... [options]", (*job[:2], None)
    )
    cost.add_argument(
        "--theta", action="append", required=True, metavar="A,B", help="a guess in the data's units, intercept first"
    )
    cost.add_argument("--json", action="store_true", help="print only the costs, as JSON")
    _add_settings(cost, _OF_COST)
    export = command(
        "export", "write a model as SQL, an Excel formula or a workbook", "MODEL --as sql|excel|xlsx [options]", model
    )
    export.add_argument("--as", choices=("sql", "excel", "xlsx"), required=True, help="the language")
    export.add_argument("--dialect", metavar="NAME", help="the database that the SQL is for, such as postgres")
    export.add_argument("--output", "-o", metavar="FILE", help="write it here (default: to standard output)")
    _add_settings(
        command(
            "init",
            "look at a table and write downslope.toml",
            "SOURCE [options]",
            ("source", "a file, folder, glob or URL", None),
        ),
        _ALL,
    )
    schedule = command(
        "schedule",
        "run jobs on a schedule, with Prefect's UI",
        "[SOURCE | JOB] [--cron LINE | --every INTERVAL] [options]",
        job,
    )
    schedule.add_argument(
        "--port", type=int, metavar="N", help="the port of the local server and its UI (default: 4200)"
    )
    _add_settings(schedule, _ALL)
    return parser


def _add_settings(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    """Values stay text here; the settings model checks them, the same way for every interface."""
    placeholders = {name: placeholder for placeholder, own in _PLACEHOLDERS.items() for name in own.split()}
    groups = {kind: parser.add_argument_group(heading) for kind, heading in GROUPS.items()}
    for name, field in Settings.model_fields.items():
        group = next(group for kind, group in groups.items() if name in kind.model_fields)
        if name not in names:
            continue
        kinds = [field.annotation, *typing.get_args(field.annotation)]
        choices = Settings.choices(name)
        shape: dict[str, Any] = {
            "metavar": placeholders.get(name, "N" if int in kinds else "X" if float in kinds else "TEXT")
        }
        if field.annotation is bool:
            shape = {"action": "store_true"}
        elif choices:
            shape = {"choices": choices, "type": str.lower}
        elif typing.get_origin(field.annotation) is list:
            shape |= {"nargs": "+", "action": "extend"}
        default = f" (default: {field.default})" if field.default and "(default" not in str(field.description) else ""
        group.add_argument(option(name), help=f"{field.description}{default}".replace("%", "%%"), **shape)
