"""A setting that mends a problem, worded for the interface that the reader uses."""

import shlex
from dataclasses import dataclass
from typing import Literal

Interface = Literal["command", "python"]


@dataclass(frozen=True)
class Remedy:
    """A setting with its value: True for a switch, a tuple for a list, and None to name the setting alone."""

    setting: str
    value: bool | float | str | tuple[str, ...] | None = None

    def worded(self, interface: Interface = "command") -> str:
        """As it is typed: `--exclude km age` in a shell, and `exclude=['km', 'age']` in Python."""
        if interface == "python":
            value = list(self.value) if isinstance(self.value, tuple) else self.value
            return self.setting if value is None else f"{self.setting}={value!r}"
        return shlex.join(self.words())

    def words(self) -> list[str]:
        """The option and its values, as the command receives them."""
        option = "--" + self.setting.replace("_", "-")
        if self.value is None or self.value is True:
            return [option]
        values = self.value if isinstance(self.value, tuple) else (str(self.value),)
        if isinstance(self.value, float):
            values = (values[0].removesuffix(".0"),)
        if any(value.startswith("-") for value in values):  # on its own it would be taken for another option
            return [f"{option}={value}" for value in values]
        return [option, *values]


Message = tuple[str | Remedy, ...]  # a sentence or two, with its remedies in their places


def worded(message: Message, interface: Interface = "command") -> str:
    """The message as plain text."""
    return "".join(part if isinstance(part, str) else part.worded(interface) for part in message)
