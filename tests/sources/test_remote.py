import gzip
import http.server
import io
import logging
import os
import socketserver
import threading

import pandas as pd
import pytest

from downslope import InputError
from downslope.errors import TransientError

TEXT = b"km,price\n" + b"".join(b"%d,%d\n" % (i, i * i) for i in range(200))
PRICES = [str(i * i) for i in range(200)]


@pytest.fixture
def web(monkeypatch):
    """Gives each of `answers` (status, headers, body) in turn, and then the last again."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = server.answers[min(len(server.paths), len(server.answers) - 1)]
            server.paths.append(self.path)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.answers, server.paths, server.waits = [(200, {}, TEXT)], [], []
    server.url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr("downslope.sources.remote.time.sleep", server.waits.append)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_signed_address_is_sent_as_it_is_and_never_logged(web, read, caplog):
    path = "/a%2Fb%7E.csv?X-Amz-Credential=SEKRET%2F1&sig=a%2Bb%3D&x=a+b,c:d&y=%7e"
    with caplog.at_level(logging.INFO):
        read(web.url + path)
    assert web.paths == [path] and "SEKRET" not in caplog.text


@pytest.mark.parametrize(
    ("name", "headers", "packings"),
    [
        ("a.csv.gz", {"Content-Encoding": "gzip"}, 1),
        ("a.csv.gz", {"Content-Encoding": "gzip"}, 2),
        ("get", {}, 1),
        ("a.xlsx", {}, 0),
    ],
)
def test_the_bytes_decide_and_not_the_ending(web, read, name, headers, packings):
    body = TEXT
    for _ in range(packings):
        body = gzip.compress(body)
    web.answers = [(302, {"Location": "/moved"}, b""), (200, headers, body)]
    assert read(f"{web.url}/{name}")["price"] == PRICES


def test_an_exported_workbook_keeps_its_merged_cells(web, read):
    frame = pd.DataFrame({"make": ["Ford", "Ford", "Opel"], "km": [1, 2, 3], "price": [4, 5, 6]})
    frame.set_index(["make", "km"]).to_excel(book := io.BytesIO())
    web.answers = [(200, {}, book.getvalue())]
    assert read(f"{web.url}/export?format=xlsx") == frame.to_dict("list")


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Length": len(TEXT)}, TEXT[:300]),
        ({"Content-Encoding": "gzip"}, gzip.compress(TEXT)[:-200]),
        ({"Transfer-Encoding": "chunked"}, b"12c\r\n" + TEXT[:300] + b"\r\n"),
    ],
    ids=["length", "gzip", "chunks"],
)
def test_a_body_cut_short_is_refused(web, read, headers, body):
    web.answers = [(200, headers, body)]
    with pytest.raises(TransientError, match="cut short"):
        read(f"{web.url}/a.csv")


def test_retry_after_is_honoured_within_reason(web, read):
    web.answers.insert(0, (429, {"Retry-After": "7"}, b""))
    assert read(f"{web.url}/a.csv")["price"] == PRICES and web.waits == [7]
    web.answers = [(503, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, b"")]
    with pytest.raises(InputError, match="asks for a wait"):
        read(f"{web.url}/a.csv")
    assert web.waits == [7]


@pytest.fixture
def socks(monkeypatch):
    """A SOCKS5 proxy, named by ALL_PROXY, that serves the table itself; or says `greeting`, and hangs up."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            server.calls += 1
            connected = b"\x05\x00\x00\x01" + bytes(6)
            table = b"HTTP/1.0 200 OK\r\n\r\n" + TEXT
            for answer in [server.greeting] if server.greeting else [b"\x05\x00", connected, table]:
                self.request.recv(4096)
                self.request.sendall(answer)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.greeting = 0, None
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", 1), ("*", 0), ("127.0.0.1", 0)])
def test_a_download_follows_the_proxy_settings(web, socks, read, monkeypatch, no_proxy, proxied):
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert read(f"{web.url}/a.csv")["price"] == PRICES
    assert (socks.calls, len(web.paths)) == (proxied, 1 - proxied)


def test_a_proxy_of_another_kind_is_named_as_the_cause(web, socks, read):
    socks.greeting = b"HTTP/1.0 400 Bad Request\r\n\r\n"
    with pytest.raises(InputError, match="through the proxy"):
        read(f"{web.url}/a.csv")
