"""Parses one block of separated text, and accounts for every line in it."""

import csv
import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from downslope.arrays import Integers, stack
from downslope.sources.dialect import Dialect
from downslope.sources.header import filled, is_figure
from downslope.sources.partition import Batch

_PLAIN_GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A", "?", "-"]


class StrayQuote(Exception):
    """A quote on this line is never closed, or swallows the rows under it."""

    def __init__(self, line: int) -> None:
        self.line = line


class BlockParser:
    """For the blocks of one partition. A column that fails to parse as doubles is read as text from then on."""

    def __init__(self, dialect: Dialect, plain: Collection[str]) -> None:
        self.dialect, self.names, self.plain = dialect, dialect.header.names, set(plain)
        self.separator = dialect.separator.replace(" ", "\t")
        # One row as Arrow reads it: a quote counts only at the start of a cell.
        sign = re.escape(self.separator).encode()
        cell = rb'(?:"(?:[^"]++|"")*+"|(?!"))[^%b\r\n]*+' % sign
        self.row = rb"%b(?:%b%b)*+(?:\r\n?|\n)" % (cell, sign, cell)

    def regular(self, data: bytes) -> bytes:
        """The text without the spaces that Arrow would take as part of a cell."""
        if self.dialect.padded:
            data = re.sub(re.escape(self.separator).encode() + rb' +"', self.separator.encode() + b'"', data)
        return _tabs_for_spaces(data) if self.dialect.separator == " " else data

    def end_of_rows(self, data: bytes) -> int:
        """Where the last whole row ends."""
        if b'"' not in data or np.count_nonzero(np.frombuffer(data, np.uint8) == ord('"')) % 2 == 0:
            return len(data)
        whole = re.match(rb"(?:%b)*+" % self.row, data)
        return whole.end() if whole else 0

    def parse(self, data: bytes, before: int, closes: bool) -> Batch:
        table, misfits = self._table(data)
        breaks = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        rows = len(table) + len(misfits)
        lines = before + 1 + (np.arange(rows) if rows in (0, breaks) else self._row_lines(data, before, rows))
        blank = () if rows == breaks else self._blank_lines(data, before)
        if not misfits:
            return Batch(table, lines, before + breaks, (), closes, blank)
        mended, ragged = self._sorted_out({int(lines[place]): text for place, text in misfits.items()}, table)
        lines = np.delete(lines, list(misfits))
        if mended:
            extra = pa.table([pa.array(cells) for cells in zip(*mended.values(), strict=True)], names=self.names)
            lines = np.concatenate([lines, list(mended)])
            table, lines = stack([table, extra]).take(np.argsort(lines)), np.sort(lines)
        return Batch(table, lines, before + breaks, tuple(ragged.items()), closes, blank)

    def _blank_lines(self, data: bytes, before: int) -> tuple[int, ...]:
        starts = [row.end() - 1 for row in re.finditer(self.row, data) if row[0] in (b"\n", b"\r\n")]
        return tuple(
            (before + 1 + np.searchsorted(np.flatnonzero(np.frombuffer(data, np.uint8) == 10), starts)).tolist()
        )

    def _table(self, data: bytes) -> tuple[pa.Table, dict[int, str]]:
        """The rows that fit, and the text of the others by place."""
        misfits: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            misfits[row.number - 1] = row.text
            return "skip"

        def parse(doubles: Collection[str]) -> pa.Table:
            types = {name: pa.float64() if name in doubles else pa.string() for name in self.names}
            return arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=self.names, use_threads=False, block_size=len(data) + 1),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, invalid_row_handler=set_aside
                ),
                arrow_csv.ConvertOptions(column_types=types, null_values=_PLAIN_GAPS, check_utf8=False),
            )

        try:
            return parse(self.plain), misfits
        except pa.ArrowInvalid:
            table = parse(())
            self.plain = {name for name in self.plain & set(self.names) if _parses_plainly(table[name])}
            return table, misfits

    def _row_lines(self, data: bytes, before: int, rows: int) -> Integers:
        """The number of line breaks before each row, where there are blank lines or quoted line breaks."""
        spans = np.array([row.span() for row in re.finditer(self.row, data) if data[row.start()] not in b"\r\n"])
        if len(spans) != rows:
            raise StrayQuote(before + 1)
        first, last = np.searchsorted(np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")), spans.T - [[0], [1]])
        for place in np.flatnonzero(last > first):
            if self._holds_rows(data[slice(*spans[place])].decode()):
                raise StrayQuote(before + 1 + int(first[place]))
        return np.asarray(first, np.int64)

    def _holds_rows(self, text: str) -> bool:
        """Whether the lines of one row would each be a row like the first, were its quotes not there."""
        first, *others = (line.replace('"', "").split(self.separator) for line in text.splitlines() if line)
        pattern = list(map(is_figure, first))
        alike = sum(list(map(is_figure, cells)) == pattern for cells in others)
        return len(first) == len(self.names) > 1 and any(pattern) and 2 * alike > len(others)

    def _sorted_out(self, misfits: dict[int, str], table: pa.Table) -> tuple[dict[int, list[str]], dict[int, str]]:
        """The rows that differ only in trailing separators, made to fit; and the truly ragged ones."""
        width, named = len(self.names), self.dialect.header.named
        last = table[self.names[named - 1]]
        # If the last column is often blank, a long row that ends in a blank may be one whose cells have slid.
        often_blank = last.null_count or (last.type == pa.string() and pc.any(pc.equal(last, "")).as_py())
        habit = len(misfits) >= max(3, len(table) // 10)
        mended, ragged = {}, {}
        for line, text in misfits.items():
            cells = next(csv.reader([text], delimiter=self.separator))
            may_have_slid = len(cells) > width and often_blank and not habit
            if len(cells) >= self.dialect.header.fewest and not filled(cells[named:]) and not may_have_slid:
                mended[line] = (cells + [""] * width)[:width]
            elif filled(cells) and text != "\x1a":
                ragged[line] = text
        return mended, ragged


def _parses_plainly(cells: pa.ChunkedArray) -> bool:
    """Whether Arrow's own parser would take these text cells as doubles."""
    try:
        pc.ascii_trim_whitespace(cells.filter(pc.invert(pc.is_in(cells, pa.array(_PLAIN_GAPS))))).cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _tabs_for_spaces(data: bytes) -> bytes:
    """Each run of blanks between cells becomes one tab. Those in quotes stay; those at a line's ends go."""
    codes = np.frombuffer(data, np.uint8).copy()
    blank = (codes == ord(" ")) | (codes == ord("\t"))
    if b'"' in data:
        blank &= ~np.logical_xor.accumulate(codes == ord('"'))
    codes[blank] = ord("\t")
    squeezed: bytes = codes[~(blank & np.concatenate([[True], blank[:-1]]))].tobytes()
    return squeezed.replace(b"\t\r", b"\r").replace(b"\t\n", b"\n").replace(b"\n\t", b"\n").removesuffix(b"\t")
