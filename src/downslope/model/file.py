"""model.json: plain data, which is validated whole when it is read."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from downslope.cleaning.columns import Number
from downslope.cleaning.schema import Schema
from downslope.config import limits
from downslope.errors import InputError
from downslope.model.model import Model
from downslope.sources.files import write_whole
from downslope.version import MODEL_FORMAT
from downslope.wording import clipped

# Written at the top for the reader, and worked out again from the form when the file is read.
_DERIVED = ("target", "target_transform", "smearing")
_FIRST = ("format", "target", "target_transform", "intercept", "theta", "smearing")


def model_json(model: Model) -> bytes:
    """One line for each field. Every value is written out, so that the file does not lean on any defaults."""
    fields = model.replace(table_schema=_stored_schema(model)).model_dump(mode="json")
    fields |= {name: getattr(model, name) for name in _DERIVED}
    ordered = {name: fields[name] for name in _FIRST} | fields
    lines = (f" {json.dumps(name)}: {json.dumps(value, ensure_ascii=False)}" for name, value in ordered.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="backslashreplace")


def _stored_schema(model: Model) -> Schema:
    """The columns that the form reads. Of the others, only the names are passed on."""
    schema, read = model.table_schema, set(model.input_names) | {model.target}
    names = [*(column.source for column in schema.read.values()), *schema.ignored]
    unused = {name: "not used" for name in names if name not in read}
    return Schema(target=schema.target, features=tuple(model.inputs.values()), ignored=unused)


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Writes the file whole or not at all."""
    write_whole(Path(path).expanduser(), model_json(model))


def model_file(path: str | os.PathLike[str]) -> Path:
    """A job's or a run's folder stands for the model in it."""
    with contextlib.suppress(OSError, RuntimeError):  # reading the file then says what is wrong with its name
        path = Path(path).expanduser()
        if path.is_dir():
            return path / "model.json"
    return Path(path)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Reads a model.json of this or an earlier format, or the one in a job's or a run's folder."""
    file = model_file(path)
    document = _read_document(file)
    try:
        return _sound(_model(document))
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        place = ".".join(map(str, fault["loc"])) or "its content"
        reason = f"{place}: {fault['msg'].removeprefix('Value error, ')}"
    except ValueError as error:
        reason = str(error)
    raise InputError(f"{file} is not a valid model ({clipped(reason, 200)}). Give the model.json of a run.")


def _model(document: dict[str, Any]) -> Model:
    if document["format"] == 1:
        from downslope.model.migration import model_from_format_1

        return model_from_format_1(document)
    return Model.model_validate({name: value for name, value in document.items() if name not in _DERIVED})


def _sound(model: Model) -> Model:
    """Raises ValueError for what no fit gives, but an edited file may hold."""
    for column in model.table_schema.columns.values():
        if isinstance(column, Number) and column.part == "all" and column.source != column.name:
            raise ValueError(f"the column {column.name} is read from another")
    json.dumps(model.table_schema.model_dump(), ensure_ascii=False).encode()  # JSON can spell half of a character
    return model


def _read_document(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            content = stream.read(limits.MODEL_BYTES + 1)
        if len(content) > limits.MODEL_BYTES:
            raise InputError(f"{file} is larger than the limit for a model, {limits.MODEL_BYTES // 2**20} MB.")
        document = json.loads(content)
    except OSError as error:
        raise InputError(f"Cannot read the model {file}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file} is not a model: it is not complete JSON. Give a model.json from a run.") from None
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(f"{file} is not a model. Give the model.json of a run.")
    if document["format"] not in range(1, MODEL_FORMAT + 1):
        found = clipped(str(document["format"]), 20)
        raise InputError(f"{file} has format {found}, and this version reads up to {MODEL_FORMAT}. Upgrade Downslope.")
    return document
