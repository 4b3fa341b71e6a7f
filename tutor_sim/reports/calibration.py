"""The document of a calibration: real students beside simulated ones."""

from tutor_sim.calibration.fidelity import CLOSE, MEASURES, UNLIKE, UNSURE
from tutor_sim.calibration.result import Calibration
from tutor_sim.reports import charts
from tutor_sim.reports.document import Block, Cell, Chart, Document, Section, Span, Table, Tone

_MARKS = {CLOSE: (" ", Tone.PLAIN), UNLIKE: ("!", Tone.BAD), UNSURE: ("?", Tone.DOUBTFUL)}


def calibration_document(calibration: Calibration) -> Document:
    fidelity: list[Block] = [
        *calibration.notes,
        Chart("fidelity", lambda: charts.calibration.fidelity(calibration)),
        _fidelity(calibration),
    ]
    if (calibration.fidelity["status"] != CLOSE).any():
        fidelity.append(f"! marks a figure that is unlike the log's, and ? {UNSURE}.")
    curves = Chart("learning_curves", lambda: charts.calibration.learning_curves(calibration))
    said = calibration.findings + calibration.notes
    return Document(
        subject="Held-out students, beside simulated ones who stop practising as yours did",
        headline=f"{calibration.best} is the population closest to the log.",
        findings=calibration.findings,
        cautions=[caveat for caveat in calibration.caveats if caveat not in said],
        sections=[Section("Fidelity", fidelity), Section("Learning curves", [curves])],
    )


def _fidelity(calibration: Calibration) -> Table:
    rows: list[list[Cell]] = []
    for (name,), own in calibration.fidelity.group_by("measure", maintain_order=True):
        shown, simulated = MEASURES[name].shown, {}
        for population, figure, status in own["population", "simulated", "status"].rows():
            mark, tone = _MARKS[status]
            simulated[population] = Span(f"{shown(figure)} {mark}", tone)
        real, tolerance = shown(own["real"][0]), f"±{shown(own['tolerance'][0])}"
        rows.append([name, real, tolerance, *map(simulated.get, calibration.populations)])
    rows.append(["held-out log loss", "", "", *calibration.log_loss.values()])
    return Table(["", "real", "allowed", *calibration.populations], rows)
