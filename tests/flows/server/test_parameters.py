import pytest

from downslope.config.addresses import reveal
from downslope.config.settings import Settings
from downslope.flows.server.parameters import secrets_environment, stored_settings


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("slack://hunter1/hunter2", "slack://hunter1/hunter2"),
        ("mailto://ann:hunter2@mail.example", "mailto://ann:hunter2@mail.example"),
        ("slack://hunter1/${TOKEN}", "slack://hunter1/hunter3"),
        ("${TOKEN}", "hunter3"),
    ],
)
def test_a_notices_address_reaches_the_child_but_not_the_server(monkeypatch, typed, meant):
    monkeypatch.setenv("TOKEN", "hunter3")
    settings = Settings(source="postgresql://ann:hunter4@db.example/shop#sales", notify=[typed])
    stored = stored_settings(settings)
    assert "hunter" not in str(stored)
    for name, value in secrets_environment(settings).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("downslope.config.addresses._concealed", {})
    in_the_child = Settings(**stored)
    assert [reveal(address) for address in in_the_child.notify] == [meant]
    assert "hunter4" in reveal(in_the_child.source)
