"""How the product tells users that their input is at fault."""

import difflib
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

_FLAGS = {
    "columns": "column",
    "models": "model",
    "rules": "rule",
    "settings": "set",
    "taggings": "tagging",
}
"""The flags that are not named after their Python argument."""

# Not a context variable, which the threads that read and write would not inherit.
_on_command_line = False


class InputError(ValueError):
    """Bad input. The message names the file, row or key, and says what would be accepted.

    Examples
    --------
    >>> try:
    ...     ts.evaluate(log, "bkt", folds=1)
    ... except ts.InputError as error:
    ...     print(error)
    `folds` must be from 2 to 100 for 100 students, not 1
    """


class UnavailableError(InputError):
    """A live log's database is down, full or held by another program. Try the call again.

    Examples
    --------
    >>> issubclass(ts.UnavailableError, ts.InputError)
    True
    """


class InputWarning(UserWarning):
    """Input that can be used, but probably does not mean what was intended.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=ts.InputWarning):
    ...     ts.evaluate(log, ts.fit(log, "bkt"))
    Traceback (most recent call last):
    tutor_sim.base.errors.InputWarning: fitted bkt was fitted on 100 of the 100 students ...
    """


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def argument(name: str, value: object = None) -> str:
    """An argument, and any value for it, as the caller would type them.

    `argument("pass_mark", 0.6)` is `pass_mark=0.6` in Python, and `--pass-mark 0.6` in a command.
    """
    if not _on_command_line:
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = f"--{_FLAGS.get(name, name).replace('_', '-')}"
    if value is None or value is True:
        return flag
    if isinstance(value, Mapping):
        return " ".join(f"{flag} {key}={_shell_word(each or '')}" for key, each in value.items())
    return f"{flag} {_shell_word(value)}"


def _shell_word(value: object) -> str:
    """Double quotes, unlike single ones, also work on Windows."""
    text = str(value)
    return text if re.fullmatch(r"[\w.-]*", text) else json.dumps(text, ensure_ascii=False)


def is_command_line() -> bool:
    return _on_command_line


@contextmanager
def called_from(*, command_line: bool) -> Iterator[None]:
    """Say whom messages are for, until the block ends."""
    global _on_command_line
    before, _on_command_line = _on_command_line, command_line
    try:
        yield
    finally:
        _on_command_line = before


def some_of(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def unknown(what: str, name: object, allowed: Iterable[str]) -> str:
    """A message for a name that is not allowed, with the nearest one that is."""
    choices = list(allowed)
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    return f"unknown {what} {name!r}.{hint} Allowed: {some_of(choices, 25) or 'none'}"


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Report a failure to open, decode or write a file as bad input that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8") from error
