"""Rewrites other programs' ways of quoting and spacing cells into the one that Arrow's parser takes."""

import functools
import re
from dataclasses import dataclass

import numpy as np

_DOUBLED = rb'"(?:[^"]++|"")*+"'  # a quoted cell, as RFC 4180 and Excel write it
_ESCAPED = rb'"(?:[^"\\]++|\\.)*+"'  # as Spark and MySQL write it


@dataclass(frozen=True)
class RowGrammar:
    """Patterns for the rows of a file with one separator."""

    row: re.Pattern[bytes]  # as Arrow reads it: a quote counts only at the start of a cell
    rows: re.Pattern[bytes]
    by_quoting: re.Pattern[bytes]  # well-formed rows; or one that is so only with backslash escapes; or any line


@functools.cache
def row_grammar(separator: str) -> RowGrammar:
    """The patterns for a separator."""
    sign = re.escape(separator).encode()

    def row_of(cell: bytes) -> bytes:
        return rb"(?:%b)(?:%b(?:%b))*+(?:\r*\n|\r)" % (cell, sign, cell)

    lenient = row_of(rb'(?:%b|(?!"))[^%b\r\n]*+' % (_DOUBLED, sign))
    doubled, escaped = (row_of(rb'%b|[^%b"\r\n]*+' % (quoted, sign)) for quoted in (_DOUBLED, _ESCAPED))
    return RowGrammar(
        re.compile(lenient),
        re.compile(rb"(?:%b)*+" % lenient),
        re.compile(rb"(?:%b)++|(?P<escaped>%b)|[^\n]*+\n" % (doubled, escaped), re.S),
    )


def doubled_quotes(data: bytes, separator: str) -> bytes:
    r"""Turns \" into "" in the rows that are well-formed only that way. So a path such as "C:\data\" stays."""
    if b"\\" not in data or b'\\"' not in data:
        return data

    def unescaped(cell: re.Match[bytes]) -> bytes:
        return re.sub(rb'\\(["\\])', lambda escape: escape[1].replace(b'"', b'""'), cell[0])

    def rewritten(rows: re.Match[bytes]) -> bytes:
        return re.sub(_ESCAPED, unescaped, rows[0], flags=re.S) if rows["escaped"] else rows[0]

    return row_grammar(separator).by_quoting.sub(rewritten, data)


def unpadded(data: bytes, separator: str) -> bytes:
    """Without the spaces between a separator and a quote, after which Arrow would take the quote as text."""
    return re.sub(re.escape(separator).encode() + rb' +"', separator.encode() + b'"', data)


def tabs_for_spaces(data: bytes) -> bytes:
    """Each run of blanks between cells becomes one tab. Those in quotes stay; those at a line's ends go."""
    codes = np.frombuffer(data, np.uint8).copy()
    blank = (codes == ord(" ")) | (codes == ord("\t"))
    if b'"' in data:
        blank &= ~np.logical_xor.accumulate(codes == ord('"'))
    codes[blank] = ord("\t")
    repeated = blank & np.concatenate([[True], blank[:-1]])
    squeezed: bytes = codes[~repeated].tobytes()
    return squeezed.replace(b"\t\r", b"\r").replace(b"\t\n", b"\n").replace(b"\n\t", b"\n").removesuffix(b"\t")
