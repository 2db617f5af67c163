import pytest

from downslope.config.settings import Settings, option
from downslope.version import VERSION


def test_help_version_and_completion(cli):
    text = cli("schedule", "--help").out
    assert all(option(name) in text for name in Settings.model_fields if name != "source")
    assert "Gradient descent:" in text and "examples:" in text
    assert cli("--version").out == f"downslope {VERSION}\n"
    assert "--learning-rate" in cli("--completion", "bash").out


@pytest.mark.parametrize(
    "words",
    [
        "{}",
        "run a.csv {}",
        "run --sorce {} a.csv",
        "run a.csv --sorce={}",
        "run a.csv --password SEKRET",
        "run a.csv --form {}",
        "run a.csv --encoding {}",
        "run a.csv --no-track={}",
        "predict a --level {}",
        "run --target price --exclude id {}",
        "run a.csv --reports {}",
        "run a.csv -pSEKRET",
        "run a.csv slack://SEKRET/B/C",
        "schedule a.csv --cron {}",
        "predict {} reports/sales",
        "history {}",
        "compare {} b",
    ],
)
@pytest.mark.parametrize(
    "address", ["postgresql://ann:SEKRET@host.example/shop", "https://host.example/t?token=SEKRET"]
)
def test_a_slip_never_repeats_a_password(cli, words, address):
    message = cli(*words.format(address).split(), status=2).err
    assert "SEKRET" not in message and message.count("\n") == 1
