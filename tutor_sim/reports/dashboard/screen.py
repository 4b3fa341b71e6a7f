"""Drawing a run's progress, with a line for each arm."""

from datetime import timedelta

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from tutor_sim._utils.arrays import Floats
from tutor_sim.data.arm import Arm
from tutor_sim.data.summary import CURVE_ATTEMPTS
from tutor_sim.reports.dashboard.board import Board
from tutor_sim.reports.terminal import plain

OTHER_LINES = 6
"""The title, headline, gap, headers and footnote, and one for the cursor."""
_FIGURES_WIDTH = 25
"""Of the four columns of figures, with the gaps between all columns."""
_LEVELS, _ASCII_LEVELS = "▁▂▃▄▅▆▇█", "_.:-=+*#"
_STYLES = ("", "green", "", "", "cyan", "magenta", "", "")


class Dashboard:
    """Fits whatever size the terminal has, by leaving out arms and averaging adjacent skills."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        board, self._ascii = self._board, options.ascii_only
        self._lay_out(options.max_width)
        curves = np.concatenate([[], *(each.learning_curve for each in board.summaries)])
        self._range: list[float] = [curves.min(), curves.max()] if curves.size else [0, 1]
        shown = self._shown(console.height - OTHER_LINES if console.is_terminal else None)
        headers = ("arm", "done", "", "day", "learning", "mastery", "false", "AUC")
        lines = [
            plain(one_line(board.title), "bold"),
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
        """The name may take nearly half of the room. The bar, curve and skills share the rest."""
        room = max(width - _FIGURES_WIDTH, 20)
        longest = max(cell_len(one_line(arm.name)) for arm in self._board.arms.values())
        name = min(max(len("arm"), longest), room * 4 // 9)
        bar, curve = min((room - name) // 5, 20), min((room - name) * 2 // 5, CURVE_ATTEMPTS)
        mastery = min(room - name - bar - curve, max(self._skills(), 8))
        self._widths = (name, bar, 4, 4, curve, mastery, 6, 4)

    def _skills(self) -> int:
        return max((len(summary.mastered) for summary in self._board.summaries), default=0)

    def _shown(self, most: int | None) -> list[Arm]:
        """The arm under way comes near the foot, below those that have finished."""
        arms = list(self._board.arms.values())
        most = len(arms) if most is None else max(most, 1)
        finished = sum(arm.finished == arm.students for arm in arms)
        first = max(0, min(finished - most * 3 // 4, len(arms) - most))
        return arms[first : first + most]

    def _cells(self, arm: Arm) -> tuple[str, ...]:
        name, bar, _, _, curve, mastery, *_ = self._widths
        label, summary = _shortened(one_line(arm.name), name), arm.summary
        if summary is None:
            return label, "", "0%", "", "", "", "", ""
        share, false, auc = summary.students / arm.students, summary.false_mastery, summary.auc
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
        heights = np.minimum(shares * len(levels), len(levels) - 1).astype(int)
        return "".join(levels[height] for height in heights)

    def _footnote(self, hidden: int) -> str:
        more = f"{hidden:,} more arms. " if hidden else ""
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


def one_line(name: str) -> str:
    return plain(name).plain.replace("\n", " ")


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
