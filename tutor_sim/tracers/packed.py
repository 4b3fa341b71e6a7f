"""Large tables of fitted numbers, as text that a JSON file can hold."""

import base64
import math
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from tutor_sim.base.settings import Settings

_LARGEST = 1e12


class Packed(Settings):
    shape: Annotated[tuple[Annotated[int, Field(ge=0, le=2**31)], ...], Field(max_length=3)]
    float32: str
    """Little-endian, in Base64."""

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        array = np.asarray(values, "<f4")
        return cls(shape=array.shape, float32=base64.b64encode(array.tobytes()).decode())

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(base64.b64decode(self.float32, validate=True)) != 4 * math.prod(self.shape):
            raise ValueError("the numbers do not fill the shape")
        if not (np.abs(self.unpack()) <= _LARGEST).all():
            raise ValueError("a number is missing, or impossibly large")
        return self

    def unpack(self) -> NDArray[np.float32]:
        values = np.frombuffer(base64.b64decode(self.float32), "<f4")
        return values.astype(np.float32).reshape(self.shape)

    def indexes(self, size: int) -> bool:
        """Whether every number is a place in a list of this size."""
        values = self.unpack()
        return bool(((values >= 0) & (values < size) & (values % 1 == 0)).all())
