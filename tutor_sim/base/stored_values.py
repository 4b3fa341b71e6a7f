"""What a plug-in's settings may hold if they are to be stored: plain data and NumPy arrays.

Anything else would need pickle, and then opening a file could run any code.
"""

import base64
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from tutor_sim.base.errors import InputError

_ARRAY = "$npy"
"""The only key of a table that stands for an array. Its value is a .npy file, in Base64."""


def encode(value: object) -> Any:
    """For the values that JSON has no form of."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"a {type(value).__name__} is not plain data")
    file = io.BytesIO()
    np.lib.format.write_array(file, value, allow_pickle=False)
    return {_ARRAY: base64.b64encode(file.getvalue()).decode()}


def decode(data: Any) -> Any:
    """A copy of nested tables and lists, with the arrays that `encode` put in them restored."""
    if type(data) is list:
        return [decode(each) for each in data]
    if type(data) is not dict:
        return data
    if data.keys() != {_ARRAY}:
        return {key: decode(each) for key, each in data.items()}
    try:
        file = io.BytesIO(base64.b64decode(data[_ARRAY], validate=True))
        return np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # NumPy parses a damaged header as Python, which fails in many ways.
        raise ValueError(f"a stored array is damaged: {error}") from None


@contextmanager
def naming_unstorable(settings: BaseModel) -> Iterator[None]:
    """Report a failure to write `settings` as JSON as bad input that names the setting."""
    try:
        yield
    except PydanticSerializationError as error:
        if (found := _first_unstorable(settings, "", [])) is None:
            raise
        raise InputError(
            f"{found}, which cannot be saved. That would take pickle, and then opening the file "
            "could run any code. Keep its numbers instead, as NumPy arrays, lists or tables: "
            "for a scikit-learn estimator, such attributes as coef_ and intercept_. "
            "Evaluation saves no model, and so works with it as it is"
        ) from error


def _first_unstorable(value: Any, part: str, path: list[str]) -> str | None:
    """Says where it is, counting from the innermost part, and what it is."""
    if isinstance(value, BaseModel):
        if hasattr(value, "role") and hasattr(value, "kind"):
            part, path = f" of the {value.role} {value.kind}", []
        value = {name: getattr(value, name) for name in type(value).model_fields}
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        found = (_first_unstorable(each, part, [*path, str(key)]) for key, each in value.items())
        return next(filter(None, found), None)
    try:
        to_json(value, fallback=encode)
    except PydanticSerializationError:
        what = (
            "an array of objects" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
        )
        return f"the setting {'.'.join(path)}{part} holds {what}"
    return None
