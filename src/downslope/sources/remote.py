"""Files on other machines: downloads from the web, and the listings of fsspec's file systems."""

import email.utils
import gzip
import logging
import shutil
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from downslope.config.addresses import scrubbed
from downslope.errors import InputError, TransientError
from downslope.sources.storage import FileRef, remote_failure, scratch_file, status_failure
from downslope.version import VERSION

T = TypeVar("T")

RETRY_WAITS = (0.5, 1.5, 4.0)  # in seconds
_LONGEST_WAIT = 120  # a server that asks for more is not waited for
_CONNECT_SECONDS = 20
_READ_SECONDS = 60


class _Busy(TransientError):
    """A passing fault, after which the server asked for a pause."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


def download(url: str, label: str, scratch: Path) -> FileRef:
    """Web servers may not serve ranges, or the same bytes twice, so the file is fetched once."""
    logging.getLogger("httpx").addFilter(_without_credentials)
    copy = _retried(lambda: _fetch(url, label, scratch))
    return FileRef(label, str(copy), copy.stat().st_size, "", downloaded=True)


def list_remote(address: str, label: str) -> dict[str, FileRef]:
    """The files at an address of fsspec's, by their paths below it. A single file has the path ""."""
    return _retried(lambda: _list(address, label))


def _retried(attempt: Callable[[], T]) -> T:
    for wait in RETRY_WAITS:
        try:
            return attempt()
        except _Busy as busy:
            if busy.seconds > _LONGEST_WAIT:
                raise TransientError(f"{busy} It asks for a wait of {busy.seconds:,.0f} seconds.") from None
            time.sleep(max(wait, busy.seconds))
        except TransientError:
            time.sleep(wait)
    try:
        return attempt()
    except _Busy as busy:
        raise TransientError(str(busy)) from None


def _fetch(url: str, label: str, scratch: Path) -> Path:
    import httpx
    from socksio import SOCKSError  # which httpx lets through

    headers = {"Accept-Encoding": "gzip", "User-Agent": f"downslope/{VERSION}"}
    timeout = httpx.Timeout(_READ_SECONDS, connect=_CONNECT_SECONDS)
    try:
        with httpx.stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as response:
            _check_status(response, label)
            # httpx does not notice that a gzip body ends early, so that one is unpacked here.
            packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
            with scratch_file(scratch) as copy:
                copy.writelines(response.iter_raw() if packed else response.iter_bytes())
        return _gunzipped(Path(copy.name), scratch) if packed else Path(copy.name)
    except (httpx.RemoteProtocolError, httpx.ReadError, httpx.DecodingError, EOFError, zlib.error):
        raise TransientError(f"Cannot fetch {label}: the answer was cut short. Run again.") from None
    except (httpx.ProxyError, SOCKSError):
        raise InputError(
            f"Cannot fetch {label} through the proxy. Check HTTPS_PROXY and ALL_PROXY, or add the host to NO_PROXY."
        ) from None
    except (httpx.TimeoutException, httpx.NetworkError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise InputError(f"Cannot fetch {label}: its certificate is not trusted. See SSL_CERT_FILE.") from None
        raise TransientError(str(remote_failure(label, error))) from None
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        raise remote_failure(label, error) from None


def _check_status(response: Any, label: str) -> None:
    if response.status_code in (200, 203):  # other successes, such as 202 and 206, are not the whole file
        return
    failure = status_failure(label, response.status_code)
    if isinstance(failure, TransientError) and "Retry-After" in response.headers:
        raise _Busy(str(failure), _seconds_from_now(response.headers["Retry-After"]))
    raise failure


def _seconds_from_now(retry_after: str) -> float:
    """The header holds either seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    moment = email.utils.parsedate_tz(retry_after)
    return email.utils.mktime_tz(moment) - time.time() if moment else 0.0


def _gunzipped(path: Path, scratch: Path) -> Path:
    with scratch_file(scratch) as copy, gzip.open(path) as stream:
        try:
            shutil.copyfileobj(stream, copy)
        except gzip.BadGzipFile as error:
            raise zlib.error from error
    path.unlink()
    return Path(copy.name)


def _without_credentials(record: logging.LogRecord) -> bool:
    """httpx logs each address in full."""
    record.msg, record.args = scrubbed(record.getMessage()), ()
    return True


def _list(address: str, label: str) -> dict[str, FileRef]:
    import fsspec

    try:
        system, root = fsspec.core.url_to_fs(address, skip_instance_cache=True)
        prefix = address[: address.rindex(root.rstrip("/"))]
        wildcards = [place for place, sign in enumerate(root) if sign in "*?["]
        if wildcards:
            entries, base = system.glob(root, detail=True), root[: root.rfind("/", 0, wildcards[0]) + 1]
        elif system.isdir(root):
            entries, base = system.find(root, detail=True), root
        else:
            entries, base = {root: system.info(root)}, root
    except Exception as error:  # each driver has errors of its own
        raise remote_failure(label, error) from None
    return {
        name.removeprefix(base).lstrip("/"): FileRef(
            label if name == root else name,
            prefix + name,
            facts["size"],
            str(facts.get("ETag") or facts.get("etag") or ""),
        )
        for name, facts in entries.items()
        if facts["type"] == "file"
    }
