"""Addresses of files and tables, kept free of credentials wherever they are shown or stored.

`conceal` swaps an address's private parts for a mark, and keeps the whole address in this process's memory, where
`reveal` finds it. A child process is handed that memory through `child_environment`.
"""

import hashlib
import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from downslope.errors import InputError

WEB_SCHEMES = ("http", "https")
POSTGRES_SCHEMES = ("postgresql", "postgres")
SQLITE_ENDINGS = (".db", ".db3", ".sqlite", ".sqlite3")

_URL = re.compile(r"([A-Za-z][\w+.-]+)://(.*)", re.S)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MARK = re.compile(r"#private-(?P<key>(?P<identity>[0-9a-f]{12})(?:_\d+)?)$")
_HANDED_DOWN = "DOWNSLOPE_SOURCE_"
# A password may hold any sign. A file's path may hold "@" too, and digits and a slash after the colon are a port.
_FILE_LOGIN = re.compile(r"[^/:\[]*:(?:[^/]*|(?!\d+[/?#]).*)@", re.S)
_DATABASE_LOGIN = re.compile(r"[^/:\[]*:(?:(?!\?\w+=).)*@", re.S)  # up to the last "@" before the query
_CREDENTIAL = re.compile(
    r"token|secret|passw|credential|signature|expir|^x-amz|^x-goog|(key|keyid|sig|auth|pass|pwd|jwt)$|key-pair|authoriz",
    re.I,
)
# The fields of Azure's shared access signature, which change when it is renewed.
_AZURE_FIELD = re.compile(r"s(v|s|rt|p|e|t|pr|r|i|ip|dd|es|k[a-z]{1,3}|[au]oid|cid)")
_LONGEST_SELECTOR = 15  # a longer value in a query may be a credential, whatever its name

_concealed: dict[str, str] = {}


@dataclass(frozen=True)
class _Url:
    """A URL, cut where its private parts begin and end."""

    scheme: str
    login: str  # "user:password", or a web address's "user"
    place: str  # the host and the path
    query: str
    table: str  # "#sales", in a database's address

    @property
    def public(self) -> str:
        return f"{self.scheme}://{self.place}{self.table}"


@dataclass(frozen=True)
class TableAddress:
    """A database, with the table named after "#" if there is one."""

    engine: str  # "sqlite" or "postgresql"
    database: str  # a path, or a URL that may hold a password
    table: str


def is_url(source: str) -> bool:
    """Whether the address starts with a scheme, as `https://` and `s3://` do."""
    return _URL.match(source) is not None


def scheme_of(source: str) -> str:
    """The scheme in lower case, without a driver such as SQLAlchemy's `+psycopg`; empty for a path."""
    url = _URL.match(source)
    return url[1].lower().partition("+")[0] if url else ""


def sqlite_path(source: str) -> str:
    """What a `sqlite:///` address names, with any "#table". As in SQLAlchemy, an absolute path has a fourth slash."""
    return source.partition("://")[2].removeprefix("/")


def conceal(source: str) -> str:
    """The address with a mark in place of its user, password and query.

    The mark ignores credentials, so a renewed token is still the same source. An address that takes its secrets from
    `${VARIABLES}` holds none, and stays as it is.
    """
    url = _split(source)
    if url is None or _MARK.search(source) or not _holds_secret(url):
        return source
    return _marked(url.public, f"{url.scheme}{url.place}{url.table}{_selectors(url.query)}", source)


def conceal_whole(address: str) -> str:
    """Only the scheme and a mark, for an address that may hold a token anywhere, as Apprise's do."""
    url = _URL.match(address)
    public, rest = (f"{url[1]}://", url[2]) if url else ("", address)
    if _MARK.search(address) or not _VARIABLE.sub("", rest).strip("/:@"):
        return address
    return _marked(public, public, address)


def _marked(public: str, identifying: str, whole: str) -> str:
    """Two addresses may differ only in their private parts, and each must still open itself."""
    stem = hashlib.sha256(identifying.encode()).hexdigest()[:12]
    keys = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    free = (key for key in keys if os.environ.get(_HANDED_DOWN + key, whole) == whole)
    key = next(key for key in free if _concealed.setdefault(key, whole) == whole)
    return f"{public}#private-{key}"


def identity(source: str) -> str:
    """What two concealed addresses have in common when they differ only in their credentials."""
    return _MARK.sub(r"#private-\g<identity>", source)


def as_typed(source: str) -> str:
    """The address with its concealed parts put back, and its `${VARIABLES}` still unfilled."""
    mark = _MARK.search(source)
    if mark is None:
        return source
    whole = _concealed.get(mark["key"]) or os.environ.get(_HANDED_DOWN + mark["key"])
    if whole is None:
        raise InputError(
            f"The credentials of {shown(source)} are not stored, so this process does not have them. "
            "Write them in the address as ${NAME}, and set that environment variable where the run happens."
        )
    return whole


def reveal(source: str) -> str:
    """The address to open: concealed parts put back, and `${VARIABLES}` filled in."""
    source = as_typed(source)
    if unset := [name for name in _VARIABLE.findall(source) if name not in os.environ]:
        raise InputError(f"The address uses the environment variable {unset[0]}, which is not set.")
    return _VARIABLE.sub(lambda found: os.environ[found[1]], source)


def child_environment() -> dict[str, str]:
    """The variables that let a child process reveal the addresses that this one has concealed."""
    return {_HANDED_DOWN + key: whole for key, whole in _concealed.items()}


def shown(source: str) -> str:
    """The address as messages and reports give it."""
    if _MARK.search(source):
        return _MARK.sub("", source)
    url = _split(source)
    return url.public if url and _holds_secret(url) else source


def scrubbed(text: str) -> str:
    """Any text, such as a message that repeats the command line, without the private parts of the URLs in it."""

    def public(found: re.Match[str]) -> str:
        url = _split(_MARK.sub("", found[0]))
        return found[0] if url is None else url.public.partition("?")[0]

    text = re.sub(r"[A-Za-z][\w+.-]+://\S*[^\s'\".,)]", public, text)
    return re.sub(r"(?i)\b(password|pwd)=[^\s;&]+", r"\1=***", text)


def file_name(source: str) -> str:
    """The last part of a path or URL; for a table in a database, the table's name without its schema."""
    source = shown(source)
    if (address := table_address(source)) and address.table:
        return address.table.rpartition(".")[2].strip('"')
    if scheme_of(source) in (*WEB_SCHEMES, *POSTGRES_SCHEMES):
        source = urlsplit(source).path or source
    return re.split(r"[/\\]", source.rstrip("/\\"))[-1]


def table_address(source: str) -> TableAddress | None:
    """The database and table that an address names; None for a file's address, which may hold a "#" too."""
    scheme = scheme_of(source)
    if scheme in POSTGRES_SCHEMES and (url := _split(source)):
        login = _escaped_login(url.login) + "@" if url.login else ""
        query = "?" + url.query if url.query else ""
        return TableAddress("postgresql", f"postgresql://{login}{url.place}{query}", unquote(url.table[1:]))
    if scheme == "sqlite":
        path, _, table = sqlite_path(source).partition("#")
        return TableAddress("sqlite", path, table)
    if scheme:
        return None
    if _is_sqlite(source):
        return TableAddress("sqlite", source, "")
    for sign in re.finditer("#", source):
        if _is_sqlite(source[: sign.start()]) and not os.path.exists(source):  # noqa: PTH110 - it never raises
            return TableAddress("sqlite", source[: sign.start()], source[sign.end() :])
    return None


def _is_sqlite(path: str) -> bool:
    """An existing file is known by its first bytes, and one that is yet to be written by its ending."""
    path = os.path.expanduser(path)  # noqa: PTH111 - it never raises
    try:
        if Path(path).is_file() and Path(path).stat().st_size:
            with Path(path).open("rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    except (OSError, ValueError):
        pass  # whoever opens it will say what is wrong
    return path.lower().endswith(SQLITE_ENDINGS) and not re.search(r"[*?]", path) and not os.path.isdir(path)  # noqa: PTH112


def _split(source: str) -> _Url | None:
    found = _URL.match(source)
    if found is None or scheme_of(source) == "sqlite":
        return None
    scheme, rest, kind = found[1], found[2], scheme_of(source)
    login = (_DATABASE_LOGIN if kind in POSTGRES_SCHEMES else _FILE_LOGIN).match(rest)
    if login is None and kind in WEB_SCHEMES:  # elsewhere "name@" is no secret, and may be a container
        login = re.match(r"[^/?]*@", rest)
    place, query, table = rest[login.end() :] if login else rest, "", ""
    if kind in POSTGRES_SCHEMES:
        place, sign, table = place.rpartition("#") if "#" in place else (place, "", "")
        table = sign + table
    if kind in (*WEB_SCHEMES, *POSTGRES_SCHEMES) or re.search(r"\?\w+=", place):  # elsewhere "?" is a wildcard
        place, _, query = place.partition("?")
    return _Url(scheme, login[0][:-1] if login else "", place, query, table)


def _holds_secret(url: _Url) -> bool:
    """Whether something private is written out in the URL, and not left to a variable."""
    secret_of_login = url.login.partition(":")[2] or url.login
    if secret_of_login and not _VARIABLE.fullmatch(secret_of_login):
        return True
    written = [pair for pair in url.query.split("&") if pair and not _VARIABLE.fullmatch(pair.rpartition("=")[2])]
    fields = [pair.partition("=") for pair in written]
    if scheme_of(url.public) in POSTGRES_SCHEMES:
        return any("password" in name for name, _, _ in fields)
    if not _VARIABLE.search(url.login + url.query):
        return bool(written)
    return any(_CREDENTIAL.search(name) or len(value or name) > _LONGEST_SELECTOR for name, _, value in fields)


def _selectors(query: str) -> list[tuple[str, str]]:
    """The fields of a query that choose the data."""
    fields = parse_qsl(query)
    if "sig" in dict(fields):
        fields = [(name, value) for name, value in fields if not _AZURE_FIELD.fullmatch(name)]
    return sorted((name, value) for name, value in fields if not _CREDENTIAL.search(name))


def _escaped_login(login: str) -> str:
    """A user and password as typed, with the signs that would end them escaped. Escapes already there stay."""
    return re.sub(r"[@/?#\[\] ]|%(?![0-9A-Fa-f]{2})", lambda sign: f"%{ord(sign[0]):02X}", login)
