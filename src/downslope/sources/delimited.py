"""Reads separated text in byte ranges, each parsed by Arrow on its own thread."""

import io
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import IO

from downslope.config import limits
from downslope.errors import InputError
from downslope.sources.dialect import Dialect, detect_encoding, sniff, too_long, undecodable
from downslope.sources.partition import Batch, OpenOptions, Request, SplitRow, TableMetadata, sampled_partitions
from downslope.sources.storage import FileRef
from downslope.sources.text_block import BlockParser, StrayQuote

BLOCK_BYTES = 6 * 2**20


def open_table(file: FileRef, options: OpenOptions) -> TableMetadata:
    dialect = sniff(file, options.settings, options.hints)
    names = dialect.header.names
    if dialect.splittable:
        step = min(
            max(file.size // (2 * sampled_partitions(len(names))), _block_bytes(names)), 16 * _block_bytes(names)
        )
        ranges = tuple(TextRange(file, dialect, start, start + step) for start in range(0, file.size, step))
    else:
        ranges = (TextRange(file, dialect, 0, None),)
    rows = int(file.size * (4 if file.codec else 1) / dialect.line_bytes)
    headed = dialect.header.row is not None
    return TableMetadata(
        names,
        ranges,
        rows,
        headed,
        dialect.lines_above,
        dialect.separator,
        units=dialect.header.units,
        guesses=dialect.guesses,
        mark=dialect.mark,
    )


def _block_bytes(names: Collection[str]) -> int:
    """Wide tables get larger blocks, as each column of a block has a fixed cost."""
    return max(BLOCK_BYTES, min(len(names), 1024) * BLOCK_BYTES // 512)


@dataclass(frozen=True)
class TextRange:
    """The lines that start after byte `start`, up to and including byte `end`; with no end, the whole file."""

    file: FileRef
    dialect: Dialect
    start: int
    end: int | None

    def batches(self, request: Request) -> Iterator[Batch]:
        size = _block_bytes(self.dialect.header.names)
        if request.rows:
            size = min(size, int(request.rows * self.dialect.line_bytes) + 1024)
        parser, pending = BlockParser(self.dialect, request.plain), b""
        line = 0 if self.start else self.dialect.lines_above
        with self.file.open() as stream:
            read = self._range_reader(stream) if self.end is not None else self._stream_reader(stream)
            chunk = read(size)
            while chunk:
                data, chunk = pending + parser.regular(self._as_utf8(chunk)), read(size)
                if not chunk and not data.endswith(b"\n"):
                    data += b"\n"
                cut = parser.end_of_rows(data)
                data, pending = data[:cut], data[cut:]
                if pending and (not chunk or len(pending) > limits.LINE_BYTES):
                    raise self._stray_quote(line + data.count(b"\n") + 1)
                if data:
                    try:
                        block = parser.parse(
                            data, line, not chunk and (self.end is None or stream.tell() >= self.file.size)
                        )
                    except StrayQuote as stray:
                        raise self._stray_quote(stray.line) from None
                    line = block.last_line
                    yield block

    def _stray_quote(self, line: int) -> Exception:
        """A range cannot tell a stray quote from having started inside a quoted cell, and knows no line numbers."""
        if self.end is not None:
            return SplitRow()
        return InputError(
            f"{self.file.label}, line {line:,}: a quote opens and swallows the rows under it. "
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
        return data
