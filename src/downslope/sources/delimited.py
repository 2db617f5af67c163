"""Reads separated text in byte ranges, each parsed by Arrow on its own thread."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from downslope import limits
from downslope.arrays import Integers, stack
from downslope.errors import InputError
from downslope.settings import Settings
from downslope.sources.dialect import Dialect, detect_encoding, sniff, too_long, undecodable
from downslope.sources.header import filled
from downslope.sources.partition import Block, Contents, Request, SplitRow, sampled_pieces
from downslope.sources.storage import Stored

BLOCK_BYTES = 6 * 2**20
_PLAIN_GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A", "?", "-"]


def open_delimited(file: Stored, settings: Settings, hints: Collection[str]) -> Contents:
    dialect = sniff(file, settings, hints)
    names = dialect.header.names
    if dialect.splittable:
        step = min(max(file.size // (2 * sampled_pieces(len(names))), _block_bytes(names)), 16 * _block_bytes(names))
        ranges = tuple(TextRange(file, dialect, start, start + step) for start in range(0, file.size, step))
    else:
        ranges = (TextRange(file, dialect, 0, None),)
    rows = int(file.size * (4 if file.codec else 1) / dialect.line_bytes)
    headed = dialect.header.row is not None
    return Contents(names, ranges, rows, headed, dialect.separator, units=dialect.header.units, guesses=dialect.guesses)


def _block_bytes(names: Collection[str]) -> int:
    """Wide tables get larger blocks, as each column of a block has a fixed cost."""
    return max(BLOCK_BYTES, min(len(names), 1024) * BLOCK_BYTES // 512)


@dataclass(frozen=True)
class TextRange:
    """The lines that start after byte `start`, up to and including byte `end`; with no end, the whole file."""

    file: Stored
    dialect: Dialect
    start: int
    end: int | None

    def blocks(self, request: Request) -> Iterator[Block]:
        size = _block_bytes(self.dialect.header.names)
        if request.rows:
            size = min(size, int(request.rows * self.dialect.line_bytes) + 1024)
        plain, pending = set(request.plain), b""
        line = 0 if self.start else self.dialect.lines_above
        with self.file.open() as stream:
            read = self._range_reader(stream) if self.end is not None else self._stream_reader(stream)
            chunk = read(size)
            while chunk:
                data, chunk = pending + self._as_utf8(chunk), read(size)
                if not chunk and not data.endswith(b"\n"):
                    data += b"\n"
                cut = self._end_of_rows(data)
                data, pending = data[:cut], data[cut:]
                if pending and (not chunk or len(pending) > limits.LINE_BYTES):
                    raise self._unclosed(line + data.count(b"\n") + 1)
                closes = not chunk and (self.end is None or stream.tell() >= self.file.size)
                if data:
                    block = self._parse(data, line, plain, closes)
                    line = block.last_line
                    yield block

    def _unclosed(self, line: int) -> Exception:
        if self.end is not None:
            return SplitRow()
        return InputError(
            f"{self.file.label}, line {line:,}: a quote opens and is not closed within {limits.LINE_BYTES // 2**20} MB. "
            "Close or remove it; if the file is truncated, export it again."
        )

    def _rest_of_line(self, stream: IO[bytes]) -> bytes:
        # Remote files take no size in readline().
        rest = stream.readline(limits.LINE_BYTES + 1) if isinstance(stream, io.BufferedReader) else stream.readline()
        if len(rest) > limits.LINE_BYTES:
            raise too_long(self.file.label)
        return rest

    def _range_reader(self, stream: IO[bytes]) -> Callable[[int], bytes]:
        stream.seek(self.start)
        for _ in range(1 if self.start else self.dialect.lines_above):
            self._rest_of_line(stream)

        def read(size: int) -> bytes:
            left = (self.end or 0) - stream.tell()
            if left < 0:
                return b""
            # A short remainder joins this block, so that a totals row is never left in a block of its own.
            start = stream.tell()
            stream.seek(start + (left if left < 1.25 * size else size))
            length = stream.tell() + len(self._rest_of_line(stream)) - start
            stream.seek(start)
            return stream.read(length)

        return read

    def _stream_reader(self, stream: IO[bytes]) -> Callable[[int], bytes]:
        # Latin-1 hands every byte back as it was, which leaves only line ends and UTF-16 to the text layer.
        text = io.TextIOWrapper(stream, self.dialect.encoding if self._wide_encoding else "latin-1")
        for _ in range(self.dialect.lines_above):
            text.readline()

        def read(size: int) -> bytes:
            chunk, rest = text.read(size), text.readline(limits.LINE_BYTES + 1)
            if len(rest) > limits.LINE_BYTES:
                raise too_long(self.file.label)
            return (chunk + rest).encode("utf-8" if self._wide_encoding else "latin-1")

        return read

    @property
    def _wide_encoding(self) -> bool:
        return (self.dialect.encoding or "").startswith(("utf-16", "utf-32"))

    def _as_utf8(self, data: bytes) -> bytes:
        if not (self._wide_encoding or data.isascii()):
            encoding = self.dialect.encoding or detect_encoding(data)
            try:
                data = data.decode(encoding or "utf-8").encode()
            except UnicodeError:
                raise undecodable(self.file.label, encoding) from None
        if self.dialect.padded:
            data = re.sub(re.escape(self._separator) + rb' +"', self._separator + b'"', data)
        return _tabs_for_spaces(data) if self.dialect.separator == " " else data

    @property
    def _separator(self) -> bytes:
        return self.dialect.separator.replace(" ", "\t").encode()

    @property
    def _row_pattern(self) -> bytes:
        """One row as Arrow reads it: a quote counts only at the start of a cell."""
        separator = re.escape(self._separator)
        cell = rb'(?:"(?:[^"]++|"")*+"|(?!"))[^%b\r\n]*+' % separator
        return rb"%b(?:%b%b)*+(?:\r\n?|\n)" % (cell, separator, cell)

    def _end_of_rows(self, data: bytes) -> int:
        if b'"' not in data or np.count_nonzero(np.frombuffer(data, np.uint8) == ord('"')) % 2 == 0:
            return len(data)
        whole = re.match(rb"(?:%b)*+" % self._row_pattern, data)
        return whole.end() if whole else 0

    def _parse(self, data: bytes, before: int, plain: set[str], closes: bool) -> Block:
        table, misfits = self._table(data, plain)
        breaks = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        lines = before + 1 + self._row_lines(data, before, breaks, len(table) + len(misfits))
        if not misfits:
            return Block(table, lines, before + breaks, (), closes)
        width = len(self.dialect.header.names)
        required = width - _trailing_unnamed(self.dialect.header.names)
        mended: dict[int, list[str]] = {}
        ragged = []
        for place, text in misfits.items():
            cells = next(csv.reader([text], delimiter=self._separator.decode()))
            if len(cells) >= required and not filled(cells[required:]):  # only a trailing separator is amiss
                mended[int(lines[place])] = (cells + [""] * width)[:width]
            elif filled(cells) and text != "\x1a":
                ragged.append((int(lines[place]), text))
        lines = np.delete(lines, list(misfits))
        if mended:
            extra = pa.table(
                [pa.array(cells) for cells in zip(*mended.values(), strict=True)], names=table.column_names
            )
            lines = np.concatenate([lines, list(mended)])
            table, lines = stack([table, extra]).take(np.argsort(lines)), np.sort(lines)
        return Block(table, lines, before + breaks, tuple(ragged), closes)

    def _table(self, data: bytes, plain: set[str]) -> tuple[pa.Table, dict[int, str]]:
        """The rows that fit, and the text of the others by place. A column that fails as doubles leaves `plain`."""
        names = self.dialect.header.names
        misfits: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            misfits[row.number - 1] = row.text
            return "skip"

        def parse(doubles: Collection[str]) -> pa.Table:
            return arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                arrow_csv.ParseOptions(
                    delimiter=self._separator.decode(), newlines_in_values=True, invalid_row_handler=set_aside
                ),
                arrow_csv.ConvertOptions(
                    column_types={name: pa.float64() if name in doubles else pa.string() for name in names},
                    null_values=_PLAIN_GAPS,
                    check_utf8=False,
                ),
            )

        try:
            return parse(plain), misfits
        except pa.ArrowInvalid:
            table = parse(())
            plain -= {name for name in plain & set(names) if not parses_plainly(table[name])}
            return table, misfits

    def _row_lines(self, data: bytes, before: int, breaks: int, rows: int) -> Integers:
        """The number of line breaks before each row."""
        if breaks == rows or not rows:
            return np.arange(rows)
        starts = [row.start() for row in re.finditer(self._row_pattern, data) if data[row.start()] not in b"\r\n"]
        if len(starts) != rows:
            raise self._unclosed(before + 1)
        return np.searchsorted(np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")), starts)


def parses_plainly(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether Arrow's own parser would take these text cells as doubles."""
    try:
        pc.ascii_trim_whitespace(cells.filter(pc.invert(pc.is_in(cells, pa.array(_PLAIN_GAPS))))).cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _trailing_unnamed(names: tuple[str, ...]) -> int:
    """How many last columns exist only because rows end in a separator."""
    count = 0
    while count < len(names) and names[-1 - count] == f"column_{len(names) - count}":
        count += 1
    return count % len(names)


def _tabs_for_spaces(data: bytes) -> bytes:
    """Each run of blanks between cells becomes one tab. Those in quotes stay; those at a line's ends go."""
    codes = np.frombuffer(data, np.uint8).copy()
    blank = (codes == ord(" ")) | (codes == ord("\t"))
    if b'"' in data:
        blank &= ~np.logical_xor.accumulate(codes == ord('"'))
    codes[blank] = ord("\t")
    squeezed: bytes = codes[~(blank & np.concatenate([[True], blank[:-1]]))].tobytes()
    return squeezed.replace(b"\t\r", b"\r").replace(b"\t\n", b"\n").replace(b"\n\t", b"\n").removesuffix(b"\t")
