"""A run's progress: redrawn on a terminal, and as occasional plain lines anywhere else."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import product
from pathlib import Path

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from tutor_sim._utils.arrays import Floats
from tutor_sim.data.events import Chunk
from tutor_sim.data.summary import CURVE_ATTEMPTS
from tutor_sim.experiments.arms import Arm
from tutor_sim.experiments.resuming import run_to_resume
from tutor_sim.experiments.runner import Watcher
from tutor_sim.reports.dashboard.board import ArmName, Board
from tutor_sim.reports.terminal import plain, say
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.reader import open_run, run_details

REDRAW_SECONDS, _FIRST_LINE_SECONDS, _LINE_SECONDS = 0.5, 2.0, 10.0
_WAIT_SECONDS = 10.0
_LEVELS, _ASCII_LEVELS = "▁▂▃▄▅▆▇█", "_.:-=+*#"
_STYLES = ("", "green", "", "", "cyan", "magenta", "", "")
_FIGURES_WIDTH, _OTHER_LINES = 25, 6


class Dashboard:
    """Fits whatever size the terminal has, by leaving out arms and averaging adjacent skills."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        board, self._ascii = self._board, options.ascii_only
        self._lay_out(options.max_width)
        curves = np.concatenate(
            [[], *(each.learning_curve for each in board.arms.values() if each)]
        )
        self._range: list[float] = [curves.min(), curves.max()] if curves.size else [0, 1]
        shown = self._shown(console.height - _OTHER_LINES if console.is_terminal else None)
        headers = ("arm", "done", "", "day", "learning", "mastery", "false", "AUC")
        lines = [
            plain(_label(board.title), "bold"),
            plain(headline(board)),
            plain(""),
            self._line(headers, ("bold",) * len(headers)),
            *(self._line(self._cells(arm), _STYLES) for arm in shown),
            plain(self._footnote(len(board.arms) - len(shown)), "dim"),
        ]
        for line in lines:
            line.no_wrap, line.overflow = True, "crop"
        return lines

    def _lay_out(self, width: int) -> None:
        room = max(width - _FIGURES_WIDTH, 20)
        name = min(max(3, *(cell_len(_label(*arm)) for arm in self._board.arms)), room * 4 // 9)
        bar, curve = min((room - name) // 5, 20), min((room - name) * 2 // 5, CURVE_ATTEMPTS)
        mastery = min(room - name - bar - curve, max(self._skills(), 8))
        self._widths = (name, bar, 4, 4, curve, mastery, 6, 4)

    def _skills(self) -> int:
        return max((len(each.mastered) for each in self._board.arms.values() if each), default=0)

    def _shown(self, most: int | None) -> list[ArmName]:
        """The arm under way comes near the foot, below those that have finished."""
        board, arms = self._board, list(self._board.arms)
        most = len(arms) if most is None else max(most, 1)
        finished = sum(board.done(arm) == board.students[arm] for arm in arms)
        first = max(0, min(finished - most * 3 // 4, len(arms) - most))
        return arms[first : first + most]

    def _cells(self, arm: ArmName) -> tuple[str, ...]:
        name, bar, _, _, curve, mastery, *_ = self._widths
        label, summary = _shortened(_label(*arm), name), self._board.arms[arm]
        if summary is None:
            return label, "", "0%", "", "", "", "", ""
        share, false, auc = (
            summary.students / self._board.students[arm],
            summary.false_mastery,
            summary.auc,
        )
        return (
            label,
            ("#" if self._ascii else "━") * int(bar * share),
            _percent(share),
            f"{summary.day:.0f}",
            self._sparkline(np.interp(summary.learning_curve[:curve], self._range, [0, 1])),
            self._sparkline(_averaged(summary.mastered / summary.students, mastery)),
            "-" if false is None else f"{false:.1%}",
            "-" if auc is None else f"{auc:.2f}",
        )

    def _line(self, cells: tuple[str, ...], styles: tuple[str, ...]) -> Text:
        is_figure = (False, False, True, True, False, False, True, True)
        columns = zip(cells, styles, self._widths, is_figure, strict=True)
        return Text(" ").join(
            Text(cell.rjust(width) if right else set_cell_size(cell, width), style)
            for cell, style, width, right in columns
        )

    def _sparkline(self, shares: Floats) -> str:
        levels = _ASCII_LEVELS if self._ascii else _LEVELS
        return "".join(levels[level] for level in (shares * (len(levels) - 0.001)).astype(int))

    def _footnote(self, hidden: int) -> str:
        more = f"{hidden:,} more arms. " * bool(hidden)
        right = "{:.0%} to {:.0%} right".format(*self._range)
        return f"{more}learning: {right}, by attempt; mastery: by skill"


def headline(board: Board) -> str:
    parts = [f"{_percent(board.share)} done", f"{board.responses:,} responses"]
    if pace := board.pace:
        rate, left = pace
        parts += [f"{rate:,.0f} a second", f"{timedelta(seconds=round(left))} left"]
    elif board.status == "running":
        parts.append("finishing" if board.share == 1 else "starting")
    return ", ".join(parts if board.status == "running" else [*parts, board.status])


@contextmanager
def showing(board: Board, console: Console) -> Iterator[Callable[[], None]]:
    """Gives the function to call when the board has changed. Leaves no drawing behind."""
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
            console.print(plain(f"{_label(board.title)}: {headline(board)}"), soft_wrap=True)

    yield write_line


@contextmanager
def following(scenario: Scenario, resumed_db: Path | None) -> Iterator[Watcher]:
    """Gives the watcher that shows a run from inside, on stderr."""
    arms = product(scenario.populations, scenario.tutors)
    board = Board(scenario.name, {arm: scenario.of_arm(*arm).students for arm in arms})
    if resumed_db and (run := run_to_resume(resumed_db, scenario)):
        with open_run(resumed_db, run, finished=False) as stored:
            board = Board.of_run(stored)
        board.status = "running"

    def watcher(arm: Arm, chunk: Chunk) -> None:
        board.add(arm.name, chunk.summary)
        changed()

    with showing(board, Console(stderr=True)) as changed:
        yield watcher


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
    with showing(board, Console()) as changed:
        before = "running"
        # A run that is just starting or just ending can look interrupted once.
        while board.status != "complete" and not board.status == before == "interrupted":
            before = board.status
            time.sleep(REDRAW_SECONDS)
            with open_run(db, run, finished=False) as stored:
                board.catch_up(stored)
            changed()
    Console(height=len(board.arms) + _OTHER_LINES).print(Dashboard(board))
    return board


def _label(*names: str) -> str:
    return plain("/".join(names)).plain.replace("\n", " ")


def _shortened(label: str, width: int) -> str:
    """A sweep's arms differ at the end of their names, so the middle is what goes."""
    if cell_len(label) <= width:
        return label
    head = width // 3
    return f"{set_cell_size(label, head)}~{set_cell_size(label[::-1], width - head - 1)[::-1]}"


def _percent(share: float) -> str:
    return f"{int(100 * share)}%"


def _averaged(values: Floats, most: int) -> Floats:
    edges = np.linspace(0, len(values), min(most, len(values)) + 1).astype(int)
    return np.asarray(np.add.reduceat(values, edges[:-1]) / np.diff(edges))
