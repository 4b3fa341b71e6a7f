"""The document of a calibration: real students beside simulated ones."""

from tutor_sim.analysis.verdict import listed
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
    return Document(
        subject="Held-out students, beside simulated ones who stop practising as yours did",
        headline=f"{calibration.best} is the population closest to the log.",
        findings=[*calibration.findings, *_support(calibration)],
        cautions=[
            *(f"The log can support no verdict. {doubt}" for doubt in calibration.support.doubts),
            *calibration.assumptions,
        ],
        sections=[Section("Fidelity", fidelity), Section("Learning curves", [curves])],
    )


def _support(calibration: Calibration) -> list[str]:
    limit = (
        f"The tutors leave a skill after {calibration.limit} attempts, as the log hardly has more."
    )
    if not (rejected := calibration.support.rejected):
        return [limit]
    return [f"The log rejects {listed(rejected)}, which will serve only as stress tests.", limit]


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
