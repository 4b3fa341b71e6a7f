"""The one way that work is spread: over nothing, local processes, or a Dask cluster."""

import os
import pickle
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

lazy import psutil
lazy from loky import ProcessPoolExecutor, cpu_count

from tutor_sim.base.errors import InputError, argument, called_from, is_command_line
from tutor_sim.base.plugins import naming_plug_ins, pickled
from tutor_sim.base.version import __version__

_WORTH_SPREADING = 6.0
"""Seconds of work still to do. Starting workers takes one or two."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
_MOST_WORKERS = 256


@dataclass(frozen=True)
class Workers:
    """Where tasks run. The results are the same wherever that is."""

    count: int | None = 1
    """Local processes. None means this one, and then every core if the job proves to be long."""
    scheduler: str | None = None
    """The address of a Dask scheduler, to use in place of local processes."""
    started: tuple[Executor, int] | None = None
    """Workers that are running already, and their number."""

    def __post_init__(self) -> None:
        if self.count is not None and not 1 <= self.count <= _MOST_WORKERS:
            raise InputError(
                f"{argument('workers')} must be from 1 to {_MOST_WORKERS}, not {self.count}"
            )

    @contextmanager
    def for_long_tasks(self, seconds: float) -> Iterator[Workers]:
        """For a few maps in turn, of about this much work in all. Their workers start only once."""
        is_long = self.count is None and seconds > _WORTH_SPREADING and _cores() > 1
        if self.started or not (is_long or self.scheduler or (self.count or 1) > 1):
            yield self
            return
        with self._executor(_MOST_WORKERS) as started:
            yield replace(self, started=started)

    def map[Result](self, tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        """Each task's result, in order. Only a few are ever held at once, so memory stays flat."""
        waiting, spent = deque(tasks), 0.0
        while waiting and not self._should_spread(len(tasks) - len(waiting), len(waiting), spent):
            started = time.perf_counter()
            with naming_plug_ins():
                result = waiting.popleft()()
            spent += time.perf_counter() - started
            yield result
        if waiting:
            with self._executor(len(waiting)) as (executor, width):
                running: deque[Future[Result]] = deque()
                while waiting or running:
                    while waiting and len(running) < 2 * width:
                        task = pickled((waiting.popleft(), is_command_line()))
                        running.append(executor.submit(_run, __version__, task))
                    yield running.popleft().result()

    def meanwhile(self, task: Callable[[], object]) -> None:
        """Give a task whose result is not needed to a worker, if any are running."""
        if self.started:
            self.started[0].submit(_run, __version__, pickled((task, is_command_line())))

    def _should_spread(self, done: int, left: int, spent: float) -> bool:
        if self.started:
            return True
        if self.scheduler or self.count is not None:
            return bool(self.scheduler) or (self.count != 1 and left > 1)
        # The first task may have paid for compiling, so it is never judged alone.
        is_long = done >= 2 and spent / done * left > _WORTH_SPREADING
        return is_long and left > 1 and _cores() > 1

    @contextmanager
    def _executor(self, tasks: int) -> Iterator[tuple[Executor, int]]:
        if self.started:
            yield self.started
            return
        if self.scheduler:
            with _cluster(self.scheduler) as cluster:
                yield cluster
            return
        # Unlike the standard pool, loky neither forks nor runs the user's script again.
        # It replaces a worker that has grown, and suspects a leak. Our tasks just differ in size.
        warnings.filterwarnings("ignore", "A worker was restarted while some jobs")
        width = min(self.count or _cores(), tasks)
        pool = ProcessPoolExecutor(
            width, env=_ONE_THREAD, initializer=_serve, initargs=[os.getpid()]
        )
        with ExitStack() as stack:
            stack.callback(pool.shutdown, kill_workers=True)
            try:
                yield pool, width
            except BrokenExecutor as error:
                raise InputError("a worker was killed, perhaps for lack of memory") from error


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'a scheduler needs Dask: pip install ".[cluster]" in a clone of tutor-sim'
        ) from None
    connect: Any = Client  # Dask's own annotations are partial.
    with ExitStack() as stack:
        try:
            client = stack.enter_context(connect(address, timeout=10, set_as_default=False))
            client.wait_for_workers(1, timeout=60)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask workers at {address}: {error}") from None
        yield client.get_executor(pure=False), sum(client.nthreads().values())


def _cores() -> int:
    return int(cpu_count())


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def leave_with_parent() -> None:
        # Asking for our parent's id would not do: on Windows it never changes.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _run(version: str, message: bytes) -> Any:
    if version != __version__:
        raise InputError(f"a worker has tutor-sim {__version__}, but this is {version}")
    with naming_plug_ins():
        task, command_line = pickle.loads(message)
        with called_from(command_line=command_line):
            return task()
