"""Group commit: the calls that arrive during one transaction all go into the next."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from tutor_sim.base.errors import InputError, UnavailableError
from tutor_sim.live.calls import Call
from tutor_sim.live.in_log import MOST_CALLS, StudentsInLog
from tutor_sim.store.location import Location
from tutor_sim.store.logbook import Logbook

_QUIET_TURNS = 3
"""Of the event loop: what it takes to read a request and begin on it."""
_WAIT_SECONDS = 15
"""For another program that holds the database. It is enough for a large import."""


class Batcher:
    """The log is used from one thread, so that the server goes on listening while it waits."""

    def __init__(self, log: Location, names: Sequence[str]) -> None:
        self._log, self._names = log, names
        self._students: StudentsInLog | None = None
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[Call, asyncio.Future[Any]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def do(self, call: Call) -> Any:
        """Its result is given only once it has been committed."""
        self._waiting.append((call, result := asyncio.get_running_loop().create_future()))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        return await result

    async def forget(self, name: str) -> None:
        await asyncio.wrap_future(self._thread.submit(lambda: self._opened().forget(name)))

    def close(self) -> None:
        self._thread.shutdown()
        if self._students:
            self._students.close()

    async def _drain(self) -> None:
        while self._waiting:
            await self._gather()
            batch, self._waiting = self._waiting[:MOST_CALLS], self._waiting[MOST_CALLS:]
            work = self._thread.submit(self._do_all, [call for call, _ in batch])
            for (_, future), result in zip(batch, await asyncio.wrap_future(work), strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._draining = None

    async def _gather(self) -> None:
        """Calls come in bursts, as the replies went out. Each commit should have a whole one."""
        quiet_turns = 0
        while quiet_turns < _QUIET_TURNS and (count := len(self._waiting)) < MOST_CALLS:
            await asyncio.sleep(0)
            quiet_turns = quiet_turns + 1 if len(self._waiting) == count else 0

    def _do_all(self, calls: Sequence[Call]) -> list[Any]:
        try:
            return self._opened().do_all(calls)
        except Exception as error:
            return [error] * len(calls)

    def _opened(self) -> StudentsInLog:
        """On first use, so that a worker can start while the database is down."""
        if self._students is None:
            with ExitStack() as unless_opened:
                try:
                    unless_opened.callback((log := Logbook(self._log, _WAIT_SECONDS)).close)
                except InputError as error:
                    raise UnavailableError(str(error)) from error
                self._students = StudentsInLog(log, self._names)
                unless_opened.pop_all()
        return self._students
