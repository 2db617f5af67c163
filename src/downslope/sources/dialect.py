"""Works out how a text file is written: its encoding, its separator and where its table starts."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass

from downslope.config import limits
from downslope.config.settings import ReadingSettings
from downslope.errors import InputError
from downslope.sources.header import HEAD_ROWS, Header, check_width, filled, find_header, is_figure, named, usual_width
from downslope.sources.partition import Guess
from downslope.sources.storage import FileRef
from downslope.sources.unify import proven_mark

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251", "gb18030", "cp932", "cp949")
# In order of preference: a comma may be a decimal mark and a space part of a name, but a tab is seldom either.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_ALIGNED = re.compile(r"\d\.? {2,}-?\d")
csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    encoding: str | None  # None while only ASCII has been seen
    separator: str
    header: Header
    lines_above: int  # before the first data row
    padded: bool  # whether spaces stand between a separator and a quote
    line_bytes: float
    splittable: bool  # whether every "\n" byte ends a row
    mark: str | None
    guesses: tuple[Guess, ...]


def detect_encoding(data: bytes) -> str | None:
    """None for ASCII. Digits and repeats mislead the detector, so it is given the distinct cells that are not ASCII."""
    if data.isascii() and b"\0" not in data:
        return None
    import chardet

    cells = dict.fromkeys(cell for cell in re.split(rb"[,;\t\n]", data) if not cell.isascii())
    telling = data if b"\0" in data else b" ".join(dict.fromkeys(map(_without_digits, cells)))
    return codecs.lookup(chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"] or "utf-8").name


def _without_digits(cell: bytes) -> bytes:
    """GB18030 has digits within some characters, each between two other bytes, so single ones stay."""
    return re.sub(rb"\d\d+", b"0", cell)


def undecodable(file: str, encoding: str | None) -> InputError:
    return InputError(
        f"{file} is not {encoding or 'plain'} text throughout. If it is a table and not a binary file, "
        "name its encoding with --encoding, or save it as UTF-8."
    )


def too_long(file: str) -> InputError:
    return InputError(
        f"{file} has a row longer than the limit of {limits.LINE_BYTES // 2**20} MB. "
        "Look for a quote that is never closed, or for missing line breaks."
    )


def sniff(file: FileRef, settings: ReadingSettings, hints: Collection[str]) -> Dialect:
    head, complete = _head(file)
    encoding = settings.encoding or detect_encoding(head)
    try:
        text = codecs.getincrementaldecoder(encoding or "utf-8")().decode(head, final=complete).lstrip("\ufeff")
    except UnicodeError:
        raise undecodable(file.label, encoding) from None
    if re.search(r"[\x00-\x08]", text):
        raise InputError(f"{file.label} is a binary file, not a table. Give CSV, Excel, Parquet or JSON Lines.")
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.I):
        raise InputError(f"{file.label} is a web page or XML, not a table. Save or export it as CSV.")
    lines = list(itertools.islice(io.StringIO(text, newline=None), 5 * HEAD_ROWS + (settings.header_line or 0)))
    if not complete and len(lines) > 1:
        lines.pop()
    if max(map(len, lines), default=0) > limits.LINE_BYTES:
        raise too_long(file.label)
    if lines and '"' not in lines[-1]:  # before any line is split
        check_width(
            1 + max(min(line.count(sign) for line in lines[-3:]) for sign in settings.separator or ",;\t|"), file.label
        )
    declared = re.fullmatch(r'"?sep=(.)"?\1*\s*', lines[0], re.I) if lines else None
    if declared:
        lines[0] = "\n"
    separator = settings.separator or (declared[1] if declared else _separator(lines, hints))
    most = HEAD_ROWS * 20 // max(20, len(lines[-1]) // 50 if lines else 0) + 20 + (settings.header_line or 0)
    grid, starts = _grid(lines, separator, most)
    given = None if settings.header_line is None else sum(start < settings.header_line for start in starts) - 1
    header = find_header(grid, hints, file.label, given, spaced=separator == " ")
    place = f"The header is line {starts[header.row] + 1}" if header.row is not None else "There is no header"
    guesses = [
        (f"Cells are separated by {_SEPARATORS.get(separator, repr(separator))}", "--separator"),
        (place + (", with a row of units under it" if header.units else ""), "--header-line"),
    ]
    if encoding:
        guesses.append((f"The text is {encoding}", "--encoding"))
    return Dialect(
        encoding=encoding,
        separator=separator,
        header=header,
        lines_above=starts[header.first_data_row],
        padded=separator != " " and f'{separator} "' in text and '""' not in text,
        line_bytes=len(head) / max(head.count(b"\n"), head.count(b"\r"), 1),
        splittable=file.seekable and b"\0" not in head and b"\n" in head and starts[-1] == len(grid),
        mark=proven_mark(grid[header.first_data_row :]),
        guesses=tuple(Guess(*guess) for guess in guesses),
    )


def _head(file: FileRef) -> tuple[bytes, bool]:
    """Enough bytes for some dozens of lines, and whether that is the whole file."""
    head = b""
    with file.open() as stream:
        while max(head.count(b"\n"), head.count(b"\r")) < 60 and len(head) <= 2 * limits.LINE_BYTES:
            if not (more := stream.read(max(2**16, len(head)))):
                return head, True
            head += more
        return head, not stream.read(1)


def _grid(lines: list[str], separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of lines before each of them and after the last."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    grid, starts = [], [0]
    for row in itertools.islice(reader, most):
        grid.append(row)
        starts.append(reader.line_num)
    return grid, starts


def _separator(lines: list[str], hints: Collection[str]) -> str:
    """The separator under which the rows make a table, with the columns that the user named in its header."""

    remarks = max(sum(1 for _ in itertools.takewhile(lambda line: line.startswith("#"), lines)) - 1, 0)
    lines = lines[remarks:]

    def merit(separator: str) -> tuple[bool, bool, bool, float]:
        rows = [row for row in _grid(lines[:80], separator, 80)[0] if filled(row)]
        width = usual_width(rows)
        even = [row for row in rows if len(row) == width]
        share = len(even) / len(rows) if width > 1 and not _ALIGNED.search("\0".join(even[-1])) else 0
        if separator == " " and not (even and any(map(is_figure, even[-1]))):
            share = 0
        heads = [
            row
            for row in rows
            if named(row, hints) and not (len(row) == 2 and row[0][:1].isdigit() and len(rows[0]) == 1)
        ]
        titled = any(abs(len(row) - width) <= (len(row) > 1) for row in heads)
        return titled and share > 0.3, titled, share > 0.7 or bool(share and heads), share if share <= 0.7 else 1

    head = "".join(lines[:80])
    merits = {
        separator: merit(separator) for separator in _SEPARATORS if separator in head.replace("\t\t", "\t ") + ","
    }
    best = max(merits, key=lambda separator: merits[separator])
    return best if merits[best][-1] or "," in head else ","
