"""Source addresses, kept free of credentials wherever they are shown or stored."""

import hashlib
import os
import re
from urllib.parse import parse_qsl, urlsplit

from downslope.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MARK = re.compile(r"#private-([0-9a-f]{12})$")
_SECRET_PARAMETER = re.compile(r"token|sig|key|secret|pass|auth|credential|expir|^x-amz|^x-goog|^s[a-z]{1,4}$", re.I)


def is_url(source: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+://", source) is not None


def conceal(source: str) -> str:
    """The address without its user, password and query, which wait in this process's environment for `reveal`.

    The mark left in their place ignores what looks like a credential, so a renewed token is still the same source.
    An address that takes its secrets from `${VARIABLES}` holds none, and stays as it is.
    """
    written_password = re.search(r"://[^/]*:(?!\$\{)[^/@]+@", source)
    if not is_url(source) or (_VARIABLE.search(source) and not written_password):
        return source
    scheme, _, rest = source.partition("://")
    if scheme.lower() not in ("http", "https"):  # elsewhere "?" is a wildcard and "user@" may be a container
        public, query = re.sub(r"^[^/:]*:[^/]*@", "", rest), ""
    else:
        public, _, query = re.sub(r"^[^/]*@|^[^/:]*:(?!\d+/)[^@]*@", "", rest).partition("?")
    if public == rest:
        return source
    selectors = sorted(pair for pair in parse_qsl(query) if not _SECRET_PARAMETER.search(pair[0]))
    mark = hashlib.sha256(f"{scheme}{public}{selectors}".encode()).hexdigest()[:12]
    os.environ[f"DOWNSLOPE_SOURCE_{mark}"] = source
    return f"{scheme}://{public}#private-{mark}"


def reveal(source: str) -> str:
    """The address to open: concealed parts put back, and `${VARIABLES}` filled in."""
    if mark := _MARK.search(source):
        if (whole := os.environ.get(f"DOWNSLOPE_SOURCE_{mark[1]}")) is None:
            raise InputError(
                f"The credentials of {shown(source)} are not stored, so this process does not have them. "
                "Write them in the address as ${NAME}, and set that environment variable where the run happens."
            )
        source = whole
    if unset := [name for name in _VARIABLE.findall(source) if name not in os.environ]:
        raise InputError(f"The source uses the environment variable {unset[0]}, which is not set.")
    return _VARIABLE.sub(lambda found: os.environ[found[1]], source)


def shown(source: str) -> str:
    return _MARK.sub("", source)


def file_name(source: str) -> str:
    """The last part of a path or URL."""
    path = urlsplit(source).path if source.lower().startswith(("http://", "https://")) else shown(source)
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]
