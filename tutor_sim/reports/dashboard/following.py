"""Keeping a run's progress on show, from inside the run or from its database."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from rich.console import Console
from rich.live import Live

from tutor_sim.data.arm import Arm
from tutor_sim.data.events import Chunk
from tutor_sim.experiments.resuming import run_to_resume
from tutor_sim.experiments.runner import Watcher
from tutor_sim.reports.dashboard.board import Board
from tutor_sim.reports.dashboard.screen import OTHER_LINES, Dashboard, headline, one_line
from tutor_sim.reports.terminal import plain, say
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.listing import run_details
from tutor_sim.store.reader import open_run

REDRAW_SECONDS = 0.5
_FIRST_LINE_SECONDS, _LINE_SECONDS = 2.0, 10.0
"""In a pipe or a CI log, a short run writes nothing, and a long one little."""
_WAIT_SECONDS = 10.0
"""For a run that was started at the same moment as `watch`."""


@contextmanager
def following(
    scenario: Scenario, resumed_db: Path | None
) -> Iterator[tuple[Watcher, Callable[[float], None]]]:
    """Gives the two callbacks that show a run from inside, on stderr."""
    keys = product(scenario.populations, scenario.tutors)
    board = Board(scenario.name, (Arm(*key, scenario.of_arm(*key).students) for key in keys))
    if resumed_db and (run := run_to_resume(resumed_db, scenario)):
        with open_run(resumed_db, run, finished=False) as stored:
            board = Board.of_run(stored)
        board.status = "running"

    def watcher(arm: Arm, chunk: Chunk) -> None:
        board.add(arm.key, chunk.summary)
        changed()

    def progress(share: float) -> None:
        board.advance(share)
        changed()

    with _showing(board, Console(stderr=True)) as changed:
        yield watcher, progress


def watch(db: Path, run: int | None) -> Board:
    """Follow a run until it stops. The database is open only for a moment, and only to read."""
    if not run_details(db):
        say(f"Waiting up to {_WAIT_SECONDS:.0f} seconds for a run to start in {db}")
        given_up = time.monotonic() + _WAIT_SECONDS
        while not run_details(db) and time.monotonic() < given_up:
            time.sleep(REDRAW_SECONDS)
    with open_run(db, run, finished=False) as stored:
        stored.refuse_live()
        board, run = Board.of_run(stored), stored.run
    with _showing(board, Console()) as changed:
        before = "running"
        # A run that is just starting or just ending can look interrupted once.
        while board.status != "complete" and not board.status == before == "interrupted":
            before = board.status
            time.sleep(REDRAW_SECONDS)
            with open_run(db, run, finished=False) as stored:
                board.catch_up(stored)
            changed()
    Console(height=len(board.arms) + OTHER_LINES).print(Dashboard(board))
    return board


@contextmanager
def _showing(board: Board, console: Console) -> Iterator[Callable[[], None]]:
    """Redraws on a terminal, and writes occasional plain lines anywhere else.

    Gives the function to call when the board has changed. Leaves no drawing behind.
    """
    if console.is_terminal and not (console.is_dumb_terminal or os.environ.get("CI")):
        rate = 1 / REDRAW_SECONDS
        with Live(Dashboard(board), console=console, transient=True, refresh_per_second=rate):
            yield lambda: None
        return
    due = time.monotonic() + _FIRST_LINE_SECONDS

    def write_line() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LINE_SECONDS
            console.print(plain(f"{one_line(board.title)}: {headline(board)}"), soft_wrap=True)

    yield write_line
