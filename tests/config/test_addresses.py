import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from downslope.config import addresses
from downslope.config.addresses import as_typed, conceal, conceal_whole, file_name, identity, reveal, scrubbed, shown
from downslope.config.settings import Settings

PRIVATE = {
    "https://ann:SEKRET@host/a.csv": "https://host/a.csv",
    "https://SEKRET@host:8080/a.csv?x=1": "https://host:8080/a.csv",
    "https://host:8080/a.csv?user=a@b.org&code=SEKRET": "https://host:8080/a.csv",
    "https://host/${FOLDER}/a.csv?t=SEKRET": "https://host/${FOLDER}/a.csv",
    "https://host/a.csv?id=${ID}&api_key=SEKRET": "https://host/a.csv",
    "https://${USER}:SEKRET@host/a.csv": "https://host/a.csv",
    "https://ann:SEKRET${PART}@host/a.csv": "https://host/a.csv",
    "sftp://ann:SEKRET@host/a?.csv": "sftp://host/a?.csv",
    "postgresql://ann:SEKRET@host:5432/db#s.t": "postgresql://host:5432/db#s.t",
    "postgresql://ann:1/S@E#K?SEKRET@host/db#t": "postgresql://host/db#t",
    "postgresql://ann@server:SEKRET@host/db": "postgresql://host/db",
    "postgres://ann@host/db?sslmode=require&password=SEKRET#t": "postgres://ann@host/db#t",
}


@pytest.mark.parametrize(("address", "public"), PRIVATE.items())
def test_private_parts_are_concealed(address, public):
    before = dict(os.environ)
    concealed = Settings(source=address).source
    assert dict(os.environ) == before
    assert "SEKRET" not in concealed + scrubbed(f"unrecognized arguments: '{address}' --x")
    assert (shown(concealed), shown(address), as_typed(concealed), conceal(concealed)) == (
        public,
        public,
        address,
        concealed,
    )


@pytest.mark.parametrize(
    "address",
    [
        "a?b#c.csv",
        "https://host/a@b.csv",
        "https://ann:${PASSWORD}@host/a.csv?token=${TOKEN}&state=CA",
        "abfs://container@account/a.csv",
        "postgresql://ann@host:5432/db?sslmode=require#t",
        "postgresql://ann:${PASSWORD}@host/db#t",
    ],
)
def test_an_address_without_secrets_stays(address):
    assert conceal(address) == shown(address) == address


@given(st.sampled_from(["state", "key", "token", "size", "sig", "author"]), st.text("ab1", max_size=3))
def test_each_address_opens_itself(name, value):
    pair = [f"https://host/a.csv?{name}={value}", f"https://host/a.csv?{name}={value}2"]
    first, second = map(conceal, pair)
    assert [reveal(first), reveal(second)] == pair
    assert (identity(first) == identity(second)) == (name in ("key", "token", "sig"))


def test_a_child_is_handed_the_addresses(monkeypatch):
    concealed = conceal("https://host/child.csv?token=1")
    for name, value in addresses.child_environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(addresses, "_concealed", {})
    assert reveal(concealed) == "https://host/child.csv?token=1"


def test_a_notice_address_shows_only_its_scheme():
    concealed = conceal_whole("slack://A/B/C")
    assert (shown(concealed), reveal(concealed), conceal_whole(concealed)) == ("slack://", "slack://A/B/C", concealed)
    assert conceal_whole("slack://${A}/${B}") == "slack://${A}/${B}"


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("a/b#2.csv", "b#2.csv"),
        ("shop.db#sales", "sales"),
        ("postgresql://a:b@h/db#s.t", "t"),
        ("http://h/a.csv?x=/1", "a.csv"),
    ],
)
def test_file_names(address, name):
    assert file_name(conceal(address)) == name
