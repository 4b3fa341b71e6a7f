"""How the product tells users that their input is at fault."""

import difflib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Bad input. The message names the file, row or key, and says what would be accepted."""


class InputWarning(UserWarning):
    """Input that can be used, but probably does not mean what was intended."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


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
