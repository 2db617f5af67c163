"""Settings as their user types them: the command that repeats a run, and options reworded for Python."""

import re
import shlex
from typing import Any

from downslope.config.addresses import shown
from downslope.config.jobs import is_example
from downslope.config.remedy import Remedy
from downslope.config.settings import GateSettings, Settings

_QUOTED_OR_OPTION = re.compile(r"""("[^"]*")|(?<![\w-])--([a-z][a-z0-9-]*)""")
_WORD = re.compile(r""" ((?:'[^']*'|"'")+|[^\s,;()]*[^\s,;().?:])""")
_END = re.compile(r"[.,;)]|$")
_ADVERBS = ("again", "alone", "first", "instead", "off", "out", "too")  # they end a clause, but are no value
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
# Options of `predict` and `export` that are arguments of the model's methods.
_OTHER_ARGUMENTS = ("level", "dialect")


def repeat_command(settings: Settings) -> str:
    """The command that makes the same run of the same job, gates included.

    It leaves out what reaches beyond the report (scoring, notices, deleting runs) and --accept, which is for one run.
    """
    repeated = _repeated(settings)
    operand = shown(settings.source)
    if is_example(settings.source) and settings.name:
        operand = settings.name
        repeated.pop("name", None)
    words = ["downslope", "run", f"./{operand}" if operand.startswith("-") else operand]
    for name, value in repeated.items():
        words += Remedy(name, _as_typed(name, value)).words()
    return shlex.join(words)


def repeat_call(settings: Settings) -> str:
    """The same for a table in memory, which the call names `table`."""
    keywords = (Remedy(name, value).worded("python") for name, value in _repeated(settings).items())
    return f"downslope.run({', '.join(['table', *keywords])})"


def _repeated(settings: Settings) -> dict[str, Any]:
    names = {*settings.of_the_fit(), *GateSettings.model_fields, "compare", "name", "reports"} - {"accept"}
    return {name: value for name, value in settings.given().items() if name in names}


def _as_typed(name: str, value: Any) -> Any:
    if name == "separator" and value == "\t":
        return "tab"
    return tuple(value) if isinstance(value, list) else value


def for_python(message: str) -> str:
    """A message with its options as Python's keywords: `--min-r2 0.8` becomes `min_r2=0.8`.

    Text in double quotes is the user's own, and stays as it is.
    """
    parts, done = [], 0
    for found in _QUOTED_OR_OPTION.finditer(message):
        name = (found[2] or "").replace("-", "_")
        if found.start() < done or name not in (*Settings.model_fields, *_OTHER_ARGUMENTS):
            continue
        word = _WORD.match(message, found.end())
        value = _python_value(name, word[1], ends_clause=bool(_END.match(message, word.end()))) if word else None
        if name in Settings.model_fields and Settings.model_fields[name].annotation is bool:
            value = True
        parts += [message[done : found.start()], Remedy(name, value).worded("python")]
        done = word.end() if word and value is not None and value is not True else found.end()
    return "".join([*parts, message[done:]])


def _python_value(name: str, word: str, ends_clause: bool) -> Any:
    """The option's value if the word after it plainly is one, and not the rest of the sentence; else None."""
    if _NUMBER.fullmatch(word):
        return int(word) if word.lstrip("-").isdigit() else float(word)
    if len(word) > 1 and word[0] == word[-1] == "'":
        return word[1:-1].replace("'\"'\"'", "'")
    if name in Settings.model_fields and (choices := Settings.choices(name)):
        return word if word in choices else None
    return word if ends_clause and word not in _ADVERBS and not word.startswith("-") else None
