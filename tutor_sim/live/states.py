"""All that a tutor holds about a student, as bytes.

They are a compressed .npy file of one record, whose fields are named after the state's arrays.
Two students' arrays may differ in shape.
"""

import io
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tutor_sim._utils.arrays import Array
from tutor_sim.base.errors import InputError
from tutor_sim.live.students import OFFER_FIELDS, Offer, Student
from tutor_sim.live.version import Version
from tutor_sim.tutors.view import Choices

_PLAN = ("session_end", "later_seconds", "test_time")
_HEADER_TEXT_FROM = 12
"""A .npy header ends at the first line feed after its magic, its version and its length."""


def pack(version: Version, students: Sequence[Student]) -> list[bytes]:
    offers = [[getattr(each.offer, name) for each in students] for name in OFFER_FIELDS]
    logged = version.to_log.of(Choices(*map(np.concatenate, offers)))
    saved = {f"offer.{name}": getattr(logged, name) for name in OFFER_FIELDS}
    saved["offer.time"] = np.concatenate([each.offered_at for each in students])
    saved["offer.version"] = np.array([each.offered_by for each in students])
    saved |= version.tutor.snapshot(np.array([each.row for each in students]))
    layout, header = _layout(tuple((name, own.dtype, own.shape[1:]) for name, own in saved.items()))
    records = np.empty(len(students), layout)
    for name, rows in saved.items():
        records[name] = rows
    body, size = records.tobytes(), layout.itemsize
    return [_compressed(header, body[at : at + size]) for at in range(0, len(body), size)]


def unpack(
    version: Version, packed: Sequence[tuple[Student, bytes]], *, is_stale: bool = False
) -> None:
    """Of a state that another version left, only the offer and the plan still hold."""
    alike: dict[bytes, list[tuple[Student, bytes]]] = defaultdict(list)
    try:
        for student, state in packed:
            file = zlib.decompress(state)
            end = file.index(b"\n", _HEADER_TEXT_FROM) + 1
            alike[file[:end]].append((student, file[end:]))
        for header, own in alike.items():
            students, bodies = zip(*own, strict=True)
            records = np.frombuffer(bytearray().join(bodies), _dtype(header)).reshape(len(own))
            _restore(version, students, records, is_stale)
    except (zlib.error, ValueError, LookupError, EOFError) as error:
        if len(packed) > 1:  # One at a time, to find whose it is.
            for each in packed:
                unpack(version, [each], is_stale=is_stale)
        name = packed[0][0].name
        raise InputError(f"the saved state of {name!r} is damaged: {error}") from None


def _restore(version: Version, students: Sequence[Student], records: Array, is_stale: bool) -> None:
    saved = {name: records[name] for name in records.dtype.names or ()}
    who = np.array([each.row for each in students])
    if is_stale:
        for name in _PLAN:
            version.tutor.state[name][who] = saved[name]
    else:
        version.tutor.restore(who, saved)
    offers = version.from_log.of(Choices(*(saved[f"offer.{name}"].copy() for name in OFFER_FIELDS)))
    columns = [getattr(offers, name)[:, None] for name in OFFER_FIELDS]
    times = saved["offer.time"].copy()[:, None]
    makers = saved["offer.version"].tolist() if "offer.version" in saved else [1] * len(who)
    for student, time, maker, *offer in zip(students, times, makers, *columns, strict=True):
        student.offer, student.offered_at, student.offered_by = Offer(*offer), time, maker


def _compressed(header: bytes, body: bytes) -> bytes:
    """One zlib stream, of which the header's part is made only once. It is most of a small file."""
    opening, checksum = _compressed_header(header)
    # The usual window and tables take longer to clear than a state does to compress.
    deflate = zlib.compressobj(1, wbits=-12, memLevel=4)
    return (
        opening
        + deflate.compress(body)
        + deflate.flush()
        + zlib.adler32(body, checksum).to_bytes(4)
    )


@lru_cache(maxsize=256)
def _compressed_header(header: bytes) -> tuple[bytes, int]:
    deflate = zlib.compressobj()
    return deflate.compress(header) + deflate.flush(zlib.Z_FULL_FLUSH), zlib.adler32(header)


@lru_cache(maxsize=256)
def _layout(fields: tuple[Any, ...]) -> tuple[np.dtype[Any], bytes]:
    """Writing or parsing a header takes longer than all the rest of a call."""
    layout, file = np.dtype(list(fields)), io.BytesIO()
    np.save(file, np.zeros(1, layout), allow_pickle=False)
    return layout, file.getvalue()[: -layout.itemsize]


@lru_cache(maxsize=256)
def _dtype(header: bytes) -> np.dtype[Any]:
    file, npy = io.BytesIO(header), np.lib.format
    is_short = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(file)[2]
