"""Addressed randomness: a draw is a hash of (seed, purpose, student, key, counter).

Nothing is consumed, so no draw depends on which others were made, or in what order.
"""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints, Keys, inline, kernel

# SplitMix64's constants. Numba would turn uint64 arithmetic with plain integers into floats.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_ONE = np.uint64(1)


@cache
def _hash_text(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()))


def name_keys(names: Sequence[str], seed: int) -> Keys:
    """A stable key for each name, the same in every process and every run with this seed."""
    letters = np.frombuffer("".join(names).encode("utf-32-le"), np.uint32)
    ends = np.fromiter(map(len, names), np.int64, len(names)).cumsum()
    return _hash_names(letters, ends, _hash_text(str(seed)))


def uniform(keys: Keys, purpose: str, who: Ints, key: Array, counter: Array) -> Floats:
    """One draw in the open interval (0, 1) for each student of `who`."""
    return _uniform(keys, _hash_text(purpose), who, key, counter)


def uniform_once(keys: Keys, purpose: str, key: int = 0, counter: int = 0) -> Floats:
    """One draw for every holder of a key, all at the same address."""
    count = len(keys)
    return uniform(keys, purpose, np.arange(count), np.full(count, key), np.full(count, counter))


def uniform_table(keys: Keys, purpose: str, columns: int) -> Floats:
    """A row for every holder of a key, with the column as the key of each draw."""
    who, key = np.arange(len(keys)).repeat(columns), np.tile(np.arange(columns), len(keys))
    return uniform(keys, purpose, who, key, np.zeros_like(key)).reshape(len(keys), columns)


def shuffled(
    keys: Keys, purpose: str, who: Ints, key: Ints, position: Array, size: Ints
) -> tuple[Ints, Ints]:
    """Entry `position` of endless shuffles of `range(size)`, and how many it was drawn from."""
    return _shuffled(keys, _hash_text(purpose), who, key, position, size)


@inline
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@inline
def _address(student: np.uint64, purpose: np.uint64, key: int, counter: int) -> np.uint64:
    place = (np.uint64(key) << np.uint64(32)) + np.uint64(counter)
    return _mix(_mix(student ^ purpose) + place * _STRIDE)


@kernel
def _hash_names(letters: Array, ends: Ints, seed: np.uint64) -> Keys:
    keys = np.empty(len(ends), np.uint64)
    start = 0
    for name, end in enumerate(ends):
        bits = seed
        for letter in letters[start:end]:
            bits = _mix(bits + _STRIDE + np.uint64(letter))
        keys[name], start = bits, end
    return keys


@inline
def _addresses(keys: Keys, purpose: np.uint64, who: Ints, key: Array, counter: Array) -> Keys:
    """In two loops, because LLVM vectorises the hash only where nothing is looked up."""
    bits = np.empty(len(who), np.uint64)
    for row in range(len(who)):
        bits[row] = keys[np.uint64(who[row])]
    for row in range(len(who)):
        bits[row] = _address(bits[row], purpose, key[row], counter[row])
    return bits


@kernel
def _uniform(keys: Keys, purpose: np.uint64, who: Ints, key: Array, counter: Array) -> Floats:
    bits, draws = _addresses(keys, purpose, who, key, counter), np.empty(len(who))
    for row in range(len(who)):
        draws[row] = (np.int64(bits[row] >> np.uint64(12)) + 0.5) * 2.0**-52
    return draws


@kernel
def _shuffled(
    keys: Keys, purpose: np.uint64, who: Ints, key: Ints, position: Array, size: Ints
) -> tuple[Ints, Ints]:
    """Scramble each index one-to-one within a power of two, again until it lies below the size.

    Each try is a pass over the rows that still need one, so no branch depends on luck.
    """
    rows = len(who)
    index, laps, left = (
        np.empty(rows, np.uint64),
        np.empty(rows, np.int32),
        np.empty(rows, np.int64),
    )
    for row in range(rows):
        laps[row] = lap = np.int64((position[row] + 0.5) / size[row])  # Unlike //, it vectorises.
        place = position[row] - lap * size[row]
        index[row], left[row] = place, size[row] - place
    bits = _addresses(keys, purpose, who, key, laps)
    for row in range(rows):
        index[row] = _scramble(index[row], np.uint64(size[row]), bits[row])
    beyond, count = np.empty(rows, np.uint64), 0
    for row in range(rows):
        beyond[count] = row
        count += index[row] >= np.uint64(size[row])
    while count:
        late, count = beyond[:count], 0
        for row in late:
            index[row] = _scramble(index[row], np.uint64(size[row]), bits[row])
            beyond[count] = row
            count += index[row] >= np.uint64(size[row])
    entries = np.empty(rows, np.int64)
    for row in range(rows):
        # A final rotation makes every entry equally likely at every position.
        turn = ((bits[row] >> np.uint64(32)) * np.uint64(size[row])) >> np.uint64(32)
        entry = np.int64(index[row] + turn)
        entries[row] = entry if entry < size[row] else entry - size[row]
    return entries, left


@inline
def _scramble(index: np.uint64, size: np.uint64, bits: np.uint64) -> np.uint64:
    mask = size - _ONE
    for doubling in range(5):
        mask |= mask >> np.uint64(1 << doubling)
    for turn in range(3):
        salt = bits >> np.uint64(11 * turn)
        index = (index * (salt | _ONE) + (salt >> np.uint64(5))) & mask
        index ^= index >> np.uint64(1 + turn)
    return index
