"""Recognising the students that a model was fitted on, from a file that must not name them.

Ids are few enough to be guessed from any hash, so none is used. A student's fingerprint is a hash
of their first answers, up to the one that makes them too many to guess. It therefore outlasts a
change of ids, and a later export that has more answers.
"""

import base64
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, Keys, inline, kernel
from tutor_sim._utils.draws import name_keys
from tutor_sim.base.settings import Settings
from tutor_sim.data.log import ResponseLog

_UNGUESSABLE_BITS = 40.0
"""About 50 answers, if 70% are right."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def decoded(text: str) -> Keys:
    return np.frombuffer(base64.b64decode(text, validate=True), "<u8")


def _checked(text: str) -> str:
    decoded(text)
    return text


Hashes = Annotated[str, AfterValidator(_checked)]
"""Little-endian 64-bit numbers, in Base64."""


class Fingerprints(Settings):
    histories: Hashes = ""
    simulated: tuple[int, int] | None = None
    """For simulated students, the seed and how many of its students there were. They have the same
    luck under every tutor, and so are known whatever they answered."""

    @classmethod
    def of(cls, log: ResponseLog) -> Self:
        hashes = np.unique(_fingerprints(log))
        text = base64.b64encode(hashes[hashes != 0].astype("<u8").tobytes()).decode()
        if log.known is None or log.person is None:
            return cls(histories=text)
        return cls(histories=text, simulated=(log.roster.seed, int(log.person.max()) + 1))

    def recognises(self, log: ResponseLog) -> Bools:
        """For each student, whether they are among those fingerprinted."""
        familiar = np.isin(_fingerprints(log), decoded(self.histories))
        if self.simulated and log.known is not None and log.person is not None:
            seed, students = self.simulated
            familiar |= (log.roster.seed == seed) & (log.person < students)
        return familiar


def _fingerprints(log: ResponseLog) -> Keys:
    """Those whose histories are short share one, of them all. It is 0 if even that is too short."""
    item_keys = name_keys(log.curriculum.items, seed=0)
    hashes, bits = _hash_openings(item_keys, log.starts, log.item, log.correct)
    short = bits < _UNGUESSABLE_BITS
    hashes[short] = hashes[short].sum() if bits[short].sum() >= _UNGUESSABLE_BITS else 0
    return hashes


@kernel
def _hash_openings(
    item_keys: Keys, starts: Ints, item: Array, correct: Bools
) -> tuple[Keys, Floats]:
    """Each student's hash, and the bits that it would take to guess the answers in it.

    Those are log2 of the number of histories with as many right answers, or with as many changes
    between right and wrong, whichever is less. So no length makes a regular history unguessable.
    """
    hashes, bits = np.zeros(len(starts) - 1, np.uint64), np.zeros(len(starts) - 1)
    for student in range(len(hashes)):
        value, rights, changes, by_rights, by_changes = np.uint64(0), 0, 0, 0.0, 0.0
        for earlier, row in enumerate(range(starts[student], starts[student + 1])):
            value = (value ^ (item_keys[item[row]] + np.uint64(correct[row]))) * _MULTIPLIER
            value ^= value >> np.uint64(29)
            rights += correct[row]
            by_rights += _added_bits(earlier + 1, rights, correct[row])
            if earlier:
                changed = correct[row] != correct[row - 1]
                changes += changed
                by_changes += _added_bits(earlier, changes, changed)
            hashes[student], bits[student] = value, min(by_rights, by_changes)
            if bits[student] >= _UNGUESSABLE_BITS:
                break
    return hashes, bits


@inline
def _added_bits(trials: int, events: int, latest: bool) -> float:
    """What the latest trial added to log2 of `trials` choose `events`."""
    return float(np.log2(trials / (events if latest else trials - events)))
