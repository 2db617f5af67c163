"""Reads JSON Lines: one object for each row. The keys of a nested object become columns such as engine.size."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json as arrow_json

from downslope.config import limits
from downslope.errors import InputError
from downslope.sources.delimited import BLOCK_BYTES
from downslope.sources.dialect import too_long
from downslope.sources.frames import from_values, tidy
from downslope.sources.header import name_key, unique_names
from downslope.sources.partition import Batch, OpenOptions, Request, TableMetadata
from downslope.sources.storage import FileRef


def open_table(file: FileRef, options: OpenOptions) -> TableMetadata:
    """Any line may bring a new key, so the whole file is read for its column names."""
    names: dict[str, str] = {}
    rows = 0
    for block in _blocks(file):
        rows += len(block.table)
        for name in block.table.column_names:
            names.setdefault(name_key(name), name)
        if not names and block.ragged:
            raise InputError(
                f"{file.label}, line {block.ragged[0][0]}: this is not a JSON object. Give JSON Lines, "
                "one object to a line, as pandas writes with lines=True."
            )
    if not names:
        raise InputError(f"{file.label} is empty. Give a table with at least two rows.")
    return TableMetadata(unique_names(list(names.values()), file.label), (JsonLines(file),), rows)


@dataclass(frozen=True)
class JsonLines:
    file: FileRef

    def batches(self, request: Request) -> Iterator[Batch]:
        return _blocks(self.file)


def _blocks(file: FileRef) -> Iterator[Batch]:
    with file.open() as stream:
        text, line = io.TextIOWrapper(stream, "utf-8-sig"), 0
        chunk = text.read(BLOCK_BYTES)
        while chunk:
            rest = text.readline(limits.LINE_BYTES + 1)
            if len(rest) > limits.LINE_BYTES:
                raise too_long(file.label)
            data, chunk = (chunk + rest).removesuffix("\n"), text.read(BLOCK_BYTES)
            count = data.count("\n") + 1
            table, lines, ragged = _uniform(data, count), np.arange(line + 1, line + count + 1), dict[int, str]()
            if table is None:
                table, kept, ragged = _line_by_line(data, line, file.label)
                lines = np.array(kept, np.int64)
            line += count
            table = table.rename_columns(unique_names(table.column_names, file.label))
            yield Batch(table, lines, line, tuple(ragged.items()), closes=not chunk)


def _uniform(data: str, count: int) -> pa.Table | None:
    """Arrow's reading, which holds where every line is an object and each key keeps one type."""
    encoded = data.encode()
    try:
        table = arrow_json.read_json(
            pa.BufferReader(encoded), arrow_json.ReadOptions(use_threads=False, block_size=len(encoded) + 1)
        )
    except pa.ArrowException:
        return None
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    if len(table) != count or len(set(map(name_key, table.column_names))) < table.num_columns:
        return None
    return pa.table(list(map(tidy, table.columns)), names=table.column_names)


def _line_by_line(data: str, before: int, label: str) -> tuple[pa.Table, list[int], dict[int, str]]:
    records, ragged, spellings = {}, {}, dict[str, str]()
    for line, text in enumerate(data.split("\n"), before + 1):
        try:
            records[line] = {
                spellings.setdefault(name_key(key), key): value for key, value in _flattened(json.loads(text))
            }
        except (ValueError, AttributeError, RecursionError):
            if text.strip():
                ragged[line] = text
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    names = unique_names(keys, label)
    columns = [from_values([record.get(key) for record in records.values()]) for key in keys]
    return pa.table(columns, names=names), list(records) if keys else [], ragged


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
