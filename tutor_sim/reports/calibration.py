"""A calibration's check of itself, in the terminal."""

from tutor_sim.calibration.fidelity import CLOSE, MEASURES, UNLIKE, UNSURE
from tutor_sim.calibration.result import Calibration
from tutor_sim.reports.terminal import heading, plain, show, table

_MARKS = {CLOSE: (" ", ""), UNLIKE: ("!", "bold red"), UNSURE: ("?", "yellow")}


def show_calibration(calibration: Calibration) -> None:
    show(*calibration.notes, *calibration.assumptions)
    show(heading("Held-out students, beside simulated ones who stop practising as yours did"))
    rows = []
    for (name,), own in calibration.fidelity.group_by("measure", maintain_order=True):
        measure = MEASURES[name]
        cells = {
            population: plain(f"{measure.shown(figure)} {_MARKS[status][0]}", _MARKS[status][1])
            for population, figure, status in own["population", "simulated", "status"].rows()
        }
        real = [measure.shown(own["real"][0]), f"±{measure.shown(own['tolerance'][0])}"]
        rows.append([name, *real, *map(cells.get, calibration.populations)])
    show(table(["", "real", "allowed", *calibration.populations], rows), "")
    show(*calibration.findings, f"The closest is {calibration.best}.")
