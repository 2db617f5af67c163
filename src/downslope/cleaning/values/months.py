"""The names of the months."""

_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
_CONTRACTIONS = {"mrz": 3, "mrt": 3, "maj": 5}


def _spellings(language: str) -> dict[str, int]:
    return {
        spelling: month
        for month, name in enumerate(language.split(), 1)
        for spelling in (name, name[:4], name[:3])
        if spelling != "jui"  # June or July
    }


# Each name in lower case, whole or shortened, with its month from 1 to 12.
MONTHS = {name: month for language in _NAMES for name, month in _spellings(language).items()} | _CONTRACTIONS
ENGLISH_MONTH = rf"(?P<name>{'|'.join(_spellings(_NAMES[0]))})\.?"
