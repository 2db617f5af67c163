"""Which jobs a command means: a source, the jobs of downslope.toml, or the bundled examples."""

import os
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from downslope.config.addresses import is_url
from downslope.config.settings import Settings, make_settings
from downslope.errors import InputError, suggestion
from downslope.version import JOBS_FORMAT

JOBS_FILE = "downslope.toml"


def examples_file() -> Path:
    return Path(str(files("downslope.data") / "examples.toml"))


def is_example(source: str) -> bool:
    return Path(source).parent == examples_file().parent


def find_jobs(word: str | None, options: Mapping[str, Any]) -> list[Settings]:
    """The jobs that `downslope run WORD OPTIONS` runs. Options override a job's own settings."""
    if word and word.endswith(".toml"):
        return list(read_jobs(Path(word), options).values())
    own = Path(JOBS_FILE)
    if word is None:
        jobs = read_jobs(own if own.exists() else examples_file(), options)
        if len(jobs) > 1 and (single := {"target", "name"} & set(options)):
            raise InputError(f"--{single.pop()} applies to one source or job. Name it: downslope run FILE --target ...")
        return list(jobs.values())
    named: list[str] = []
    if not (is_url(word) or Path(word).is_file() or any(sign in word for sign in "*?[/")):
        for path in (own, examples_file()):
            tables = _job_tables(path) if path.exists() else {}
            # The user's own folder called "car" is not the bundled example.
            if word in tables and (path == own or not Path(word).exists()):
                return [_job(path, word, tables[word], options)]
            named += tables
        if not Path(word).exists() and not Path(word).suffix:
            raise InputError(
                f'"{word}" is neither a file nor a job.{suggestion(word, named)} Jobs: {", ".join(named)}.'
            )
    return [make_settings({**options, "source": word})]


def read_jobs(path: Path, options: Mapping[str, Any]) -> dict[str, Settings]:
    jobs = {name: _job(path, name, table, options) for name, table in _job_tables(path).items()}
    if not jobs:
        raise InputError(f"{path} holds no job. Add a [jobs.NAME] table, or let `downslope init FILE` write one.")
    if len({str(job.name).casefold() for job in jobs.values()}) < len(jobs):
        raise InputError(f"{path}: two jobs have the same name, and would share one history. Rename one.")
    return jobs


def _job_tables(path: Path) -> dict[str, dict[str, Any]]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    for key in document.keys() - {"format", "jobs"}:
        raise InputError(
            f'{path}: unknown key "{key}".{suggestion(key, ["format", "jobs"])} Settings go under [jobs.NAME].'
        )
    if document.get("format", JOBS_FORMAT) != JOBS_FORMAT:
        raise InputError(
            f"{path} has format {document['format']}, and this version reads {JOBS_FORMAT}. Upgrade Downslope."
        )
    tables = document.get("jobs", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f"{path}: each job is a table of its own, headed [jobs.NAME].")
    return tables


def _job(path: Path, name: str, table: dict[str, Any], options: Mapping[str, Any]) -> Settings:
    place = f"{path}, job {name}"
    values = {"name": name} | {key.replace("-", "_"): value for key, value in table.items()}
    settings = make_settings(values, place)
    if not settings.source:
        raise InputError(f'{place}: source is missing. Add a line such as source = "sales.csv".')
    values["source"] = _beside(path, values["source"])
    if path != examples_file():
        values["reports"] = _beside(path, settings.reports)
    if {"cron", "every"} & set(options):
        values |= {"cron": None, "every": None}
    return make_settings(values | dict(options))


def _beside(path: Path, address: str) -> str:
    if is_url(address) or address.startswith("${"):
        return address
    return os.path.normpath(path.parent / Path(address).expanduser())


def anchored(settings: Settings) -> Settings:
    """The same job with absolute paths, to run from any folder."""
    here = Path.cwd() / JOBS_FILE
    return settings.model_copy(update={key: _beside(here, getattr(settings, key)) for key in ("source", "reports")})
