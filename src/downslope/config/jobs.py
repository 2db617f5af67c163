"""Which jobs a command means: a source, the jobs of downslope.toml, or the bundled examples."""

import os
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from downslope.config.addresses import is_url, scheme_of, scrubbed, sqlite_path
from downslope.config.settings import Settings, make_settings
from downslope.errors import InputError, suggestion
from downslope.version import JOBS_FORMAT

JOBS_FILE = "downslope.toml"
_ADDRESSES = ("source", "reports", "score", "output")  # the settings that may be paths


def examples_file() -> Path:
    """The jobs file of the bundled examples."""
    return Path(str(files("downslope.data") / "examples.toml"))


def is_example(source: str) -> bool:
    """Whether the source is one of the bundled tables."""
    return Path(source).parent == examples_file().parent


def find_jobs(word: str | None, options: Mapping[str, Any]) -> list[Settings]:
    """The jobs that `downslope run WORD OPTIONS` runs. Options override a job's own settings."""
    if word is None:
        return _every_job(Path(JOBS_FILE) if Path(JOBS_FILE).exists() else examples_file(), options)
    if word.endswith(".toml") and not is_url(word):
        return _every_job(Path(word), options)
    if not _is_address(word) and (job := _named_job(word, options)):
        return [job]
    return [make_settings({**options, "source": word})]


def _every_job(path: Path, options: Mapping[str, Any]) -> list[Settings]:
    if len(_job_tables(path)) > 1:
        for name in ("target", "name", "query", "output"):
            if name in options:
                raise InputError(f"--{name} applies to one source or job. Name it: downslope run JOB --{name} ...")
    return list(read_jobs(path, options).values())


def _is_address(word: str) -> bool:
    return is_url(word) or any(sign in word for sign in "*?[/#$") or os.path.isfile(word)  # noqa: PTH113 - never raises


def _named_job(word: str, options: Mapping[str, Any]) -> Settings | None:
    """None if the word names no job, but may be a file or a folder."""
    own, exists = Path(JOBS_FILE), os.path.lexists(word)
    own_tables, example_tables = _job_tables(own) if own.exists() else {}, _job_tables(examples_file())
    if word in own_tables:
        return _job(own, word, own_tables[word], options)
    if word in example_tables and not exists:  # the user's own folder called "car" is not the bundled example
        return _job(examples_file(), word, example_tables[word], options)
    if exists or Path(word).suffix:
        return None
    names = [*own_tables, *example_tables]
    raise InputError(
        f'"{scrubbed(word)}" is neither a file nor a job.{suggestion(word, names)} Jobs: {", ".join(names)}.'
    )


def read_jobs(path: Path, options: Mapping[str, Any]) -> dict[str, Settings]:
    """The jobs of a file, by name, with these options in place of their own."""
    jobs = {name: _job(path, name, table, options) for name, table in _job_tables(path).items()}
    if not jobs:
        raise InputError(f"{path} holds no job. Add a [jobs.NAME] table, or let `downslope init FILE` write one.")
    if len({str(job.name).casefold() for job in jobs.values()}) < len(jobs):
        raise InputError(f"{path}: two jobs have the same name, and would share one history. Rename one.")
    outputs = [job.output for job in jobs.values() if job.output]
    if len(set(outputs)) < len(outputs):
        raise InputError(f"{path}: two jobs have the same output, and each would replace the other's. Change one.")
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
    if path == examples_file():
        values["source"] = _beside(path, settings.source)
    else:
        values |= _addresses_beside(path, settings)
    if {"cron", "every"} & set(options):
        values |= {"cron": None, "every": None}
    return make_settings(values | dict(options))


def _addresses_beside(path: Path, settings: Settings) -> dict[str, str]:
    addresses = {name: getattr(settings, name) for name in _ADDRESSES}
    return {name: _beside(path, address) for name, address in addresses.items() if address}


def _beside(path: Path, address: str) -> str:
    """A relative address, as seen from the folder of the file at `path`."""
    if scheme_of(address) == "sqlite":
        return "sqlite:///" + _beside(path, sqlite_path(address))
    if is_url(address) or address.startswith("${"):
        return address
    return os.path.normpath(path.parent / Path(address).expanduser())


def anchored(settings: Settings) -> Settings:
    """The same job with absolute paths, to run from any folder."""
    return settings.model_copy(update=_addresses_beside(Path.cwd() / JOBS_FILE, settings))
