"""Reads JSON, one object for each row. The keys of a nested object become columns such as engine.size."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json as arrow_json

from downslope.config import limits
from downslope.errors import InputError
from downslope.sources.delimited import BLOCK_BYTES
from downslope.sources.dialect import check_line_lengths
from downslope.sources.frames import from_values, tidy_table
from downslope.sources.json_documents import as_json_lines, json_text
from downslope.sources.names import check_width, name_key, unique_names
from downslope.sources.partition import Batch, OpenOptions, Request, TableMetadata
from downslope.sources.storage import FileRef

_KEY = re.compile(rb'"([^"]*)" ?:')
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_BATCH_CELLS = 2**21


def open_table(file: FileRef, options: OpenOptions) -> TableMetadata:
    """Any line may bring a new key, so the whole file is read for its column names."""
    file = as_json_lines(file, options.scratch)
    reader = JsonLines(file, most_lines=max(_BATCH_CELLS // _distinct_keys(file), 1))
    names: dict[str, str] = {}
    rows = 0
    for batch in reader.batches(Request()):
        rows += len(batch.table)
        for name in batch.table.column_names:
            names.setdefault(name_key(name), name)
        check_width(len(names), f"{file.label}, by line {batch.last_line:,},")
        if not names and batch.ragged:
            raise InputError(
                f"{file.label}, line {batch.ragged[0][0]}: this is not a JSON object. "
                "Give an array of objects, or one object to a line."
            )
    if not names:
        raise InputError(f"{file.label} is empty. Give a table with at least two rows.")
    return TableMetadata(unique_names(list(names.values()), file.label), (reader,), rows)


def _distinct_keys(file: FileRef) -> int:
    """About how many there are, up to the limit on columns. Each takes a cell in every row of a batch."""
    keys = {b""}
    for block in _blocks(file):
        keys.update(_KEY.findall(block))
        if len(keys) > limits.COLUMNS:
            return limits.COLUMNS
    return len(keys)


def _blocks(file: FileRef) -> Iterator[bytes]:
    """Whole lines in UTF-8, without the break after the last of them."""
    with file.open() as stream:
        text = json_text(file, stream)
        while start := text.read(BLOCK_BYTES):
            block = (start + text.readline(limits.LINE_BYTES + 2)).removesuffix("\n").encode()
            check_line_lengths(block, file.label)
            yield block


@dataclass(frozen=True)
class JsonLines:
    """A reader of a whole file with one object to a line."""

    file: FileRef
    most_lines: int  # in a batch

    def batches(self, request: Request) -> Iterator[Batch]:
        """One batch for each block of lines, with the columns that those lines have."""
        label, line = self.file.label, 0
        blocks = (part for block in _blocks(self.file) for part in self._cut(block))
        for data, following in itertools.pairwise(itertools.chain(blocks, [None])):
            assert data is not None
            count, closes = data.count(b"\n") + 1, following is None
            if (table := _uniform(data, count, label)) is not None:
                yield Batch(table, np.arange(line + 1, line + count + 1), line + count, closes=closes)
            else:
                yield _line_by_line(data.decode().split("\n"), line, label, closes)
            line += count

    def _cut(self, block: bytes) -> Iterator[bytes]:
        if block.count(b"\n") < self.most_lines:
            yield block
            return
        lines = block.split(b"\n")
        for start in range(0, len(lines), self.most_lines):
            yield b"\n".join(lines[start : start + self.most_lines])


def _uniform(data: bytes, count: int, label: str) -> pa.Table | None:
    """Arrow's reading, which holds where every line is an object and each key keeps one type."""
    if not data.startswith(b"{"):
        return None
    try:
        options = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        table = arrow_json.read_json(pa.BufferReader(data), options)
        if (fields := _dates_as_text(table.schema)) != list(table.schema):
            as_written = arrow_json.ParseOptions(explicit_schema=pa.schema(fields))
            table = arrow_json.read_json(pa.BufferReader(data), options, as_written)
    except pa.ArrowException:
        return None
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    if len(table) != count or len(set(map(name_key, table.column_names))) < table.num_columns:
        return None
    return tidy_table(table, unique_names(table.column_names, label))


def _dates_as_text(fields: Iterable[pa.Field]) -> list[pa.Field]:
    """Arrow takes some blocks' dates for timestamps, and drops their zones. As text, they read alike in every block."""

    def written(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_struct(kind):
            return pa.struct(_dates_as_text(kind))
        return pa.string() if pa.types.is_timestamp(kind) else kind

    return [field.with_type(written(field.type)) for field in fields]


def _line_by_line(texts: list[str], before: int, label: str, closes: bool) -> Batch:
    records, ragged, blank = {}, {}, []
    spellings: dict[str, str] = {}
    for line, text in enumerate(texts, before + 1):
        try:
            cells = _flattened(json.loads(text))
            records[line] = {spellings.setdefault(name_key(key), key): value for key, value in cells}
        except (ValueError, AttributeError, RecursionError):
            if text.strip():
                ragged[line] = text
            else:
                blank.append(line)
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    names = unique_names(keys, label)
    table = pa.table([from_values([record.get(key) for record in records.values()]) for key in keys], names=names)
    lines = np.array(list(records) if keys else [], np.int64)
    return Batch(table, lines, before + len(texts), tuple(ragged.items()), closes, tuple(blank))


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield _whole_characters(prefix + key), None if isinstance(value, list) else _whole_characters(value)


def _whole_characters(value: Any) -> Any:
    """JavaScript may cut a text in the middle of an emoji, and UTF-8 cannot hold the half that is left."""
    return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) and not value.isascii() else value
