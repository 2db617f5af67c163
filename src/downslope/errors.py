"""Failures that are explained to the user in one message, each with its exit status."""

from collections.abc import Iterable
from difflib import get_close_matches


class DownslopeError(Exception):
    """A failure with a message fit to show as it is."""

    status = 1


class InputError(DownslopeError):
    """The input, the settings or the place for the output is at fault."""

    status = 2


class TransientError(InputError):
    """The source could not be read just now; another try may succeed."""


class ServerError(InputError):
    """The Prefect server could not be started or reached."""


class TrainingError(DownslopeError):
    """Descent diverged or did not converge, or a gate failed."""

    status = 3


def reason_of(error: Exception) -> str:
    """What may be stored or sent on of an error. The text of an unexpected one might quote an address."""
    return str(error) if isinstance(error, DownslopeError) else f"A fault in Downslope: {type(error).__name__}."


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing."""
    spellings = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), spellings, n=1, cutoff=0.6 if len(word) > 2 else 0.5)
    return f' Did you mean "{spellings[nearest[0]]}"?' if nearest else ""
