"""The callback by which a long run says what it is doing."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]  # what is going on, and what share of it is done


def silent(activity: str, share: float | None) -> None:
    """Shows no progress."""
