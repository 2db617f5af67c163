"""Rewrites a JSON document as JSON Lines: an array of records, or an object that holds the table."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from downslope.config import limits
from downslope.errors import InputError
from downslope.sources.dialect import too_long
from downslope.sources.storage import FileRef, scratch_file

_CHUNK_CHARACTERS = 2**20
_BETWEEN = re.compile(r"[\s,]*")


def as_json_lines(file: FileRef, scratch: Path) -> FileRef:
    """The file itself if it is JSON Lines, and else a copy with one record to a line."""
    with file.open() as stream:
        text = json_text(file, stream)
        start = text.readline(limits.LINE_BYTES)
        while start.isspace():
            start = text.readline(limits.LINE_BYTES)
        if start.lstrip().startswith("["):
            lines = _array_lines(start.lstrip()[1:], text, file.label)
        elif (records := _document_records(start, text, file.label)) is not None:
            lines = map(json.dumps, records)
        else:
            return file
        with scratch_file(scratch) as copy:
            copy.writelines(f"{line}\n".encode() for line in lines)
    path = Path(copy.name)
    return replace(file, address=str(path), size=path.stat().st_size, stamp="", member="", codec=None, head=b"")


def json_text(file: FileRef, stream: Any) -> TextIO:
    """The file's open stream as text. JSON's first bytes tell its encoding."""
    return io.TextIOWrapper(stream, json.detect_encoding(file.head))


def _array_lines(start: str, text: TextIO, label: str) -> Iterator[str]:
    """Records as they are written. In an array of arrays, the first names the columns."""
    header = None
    for place, (value, written) in enumerate(_elements(start, text, label)):
        if place == 0 and isinstance(value, list) and all(isinstance(name, str) for name in value):
            header = value
        elif header and isinstance(value, list) and len(value) == len(header):
            yield json.dumps(dict(zip(header, value, strict=True)))
        else:
            yield written.replace("\n", " ")  # no string holds a bare line break


def _elements(buffer: str, text: TextIO, label: str) -> Iterator[tuple[Any, str]]:
    """Each value of an array whose bracket has been read, with its text. Only a chunk is held at a time."""
    decoder, place = json.JSONDecoder(), 0
    while True:
        place = _BETWEEN.match(buffer, place).end()  # type: ignore[union-attr]
        if buffer.startswith("]", place):
            if (buffer[place + 1 :] + text.read(_CHUNK_CHARACTERS)).strip():
                raise InputError(f"{label} goes on after its JSON array ends. Give one array, or JSON Lines.")
            return
        try:
            value, end = decoder.raw_decode(buffer, place)
        except (ValueError, RecursionError):
            end = len(buffer)
        if end < len(buffer):  # or else the value may go on in the next chunk
            yield value, buffer[place:end]
            place = end
        elif len(buffer) - place <= limits.LINE_BYTES and (more := text.read(_CHUNK_CHARACTERS)):
            buffer, place = buffer[place:] + more, 0
        elif len(buffer) - place > limits.LINE_BYTES:
            raise too_long(label)
        else:
            raise InputError(f"{label} is truncated, or is not valid JSON. Export it again.")


def _document_records(first_line: str, text: TextIO, label: str) -> list[Any] | None:
    """The rows of a file that is one object. None for JSON Lines, where more follows the first object."""
    rest = text.read(_CHUNK_CHARACTERS)
    if first_line.endswith("\n") and rest.lstrip().startswith('{"') and not first_line.rstrip().endswith("["):
        return None
    whole = first_line + rest + text.read(limits.JSON_OBJECT_BYTES)
    if len(whole) > limits.JSON_OBJECT_BYTES:
        if first_line.rstrip().endswith("}"):
            return None
        raise InputError(
            f"{label} is one JSON object of over {limits.JSON_OBJECT_BYTES // 2**20} MB, which is the limit. "
            "Export it as an array of records or as JSON Lines, which have none."
        )
    try:
        document = json.loads(whole)
    except (ValueError, RecursionError):
        return None
    return _records(document, label) if isinstance(document, dict) else None


def _records(document: dict[str, Any], label: str) -> list[Any]:
    """The layouts of pandas' `to_json`, and an answer of a web service that wraps its records. Else, one record."""
    values = list(document.values())
    if _is_list_of(document.get("columns"), str) and _is_list_of(document.get("data"), list):
        names = document["columns"]  # a row of another length stays a list, and is dropped and listed
        return [dict(zip(names, row, strict=True)) if len(row) == len(names) else row for row in document["data"]]
    lists = [key for key, value in document.items() if _is_list_of(value, dict)]
    if len(lists) > 1:
        raise InputError(f"{label} holds several tables: {', '.join(lists)}. Save the one to read as an array.")
    if lists:
        return list(document[lists[0]])
    if _is_list_of(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if _is_list_of(values, dict) and all(key.isdigit() for key in document):
        return values
    if _is_list_of(values, dict) and all(column.keys() == values[0].keys() for column in values):
        return [{name: column[key] for name, column in document.items()} for key in values[0]]
    return [document]


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)
