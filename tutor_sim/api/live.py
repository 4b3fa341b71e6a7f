"""Putting a tutor in an app."""

import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from tutor_sim.api.experiments import ScenarioSource, load_scenario
from tutor_sim.base.errors import InputError, argument
from tutor_sim.live.history import Imported, read_history
from tutor_sim.live.prediction import Prediction
from tutor_sim.live.result import LiveResult
from tutor_sim.live.saved import SavedTutor, load_tutors
from tutor_sim.live.tutor import LiveTutor
from tutor_sim.live.version import Choice
from tutor_sim.logs.reader import LogSource
from tutor_sim.server import process
from tutor_sim.store.location import DatabaseUrl, as_location
from tutor_sim.store.reader import open_run

__all__ = [
    "Choice",
    "DatabaseUrl",
    "Imported",
    "LiveResult",
    "Prediction",
    "Serving",
    "Tutor",
    "load_live",
    "serve",
]

_TOKEN = "TUTOR_SIM_TOKEN"
_MOST_WORKERS = 256


class Tutor(LiveTutor):
    __doc__ = LiveTutor.__doc__

    @classmethod
    def from_scenario(
        cls,
        scenario: ScenarioSource,
        name: str,
        *,
        population: str | None = None,
        prediction: Prediction | None = None,
        log: str | Path | DatabaseUrl | None = None,
        items: str | Path | None = None,
        upgrade: bool = False,
    ) -> Self:
        """One of a scenario's tutors, with no run. A real test's report shows its `prediction`."""
        saved = SavedTutor.of_scenario(load_scenario(scenario), name, population, prediction)
        return cls([saved], log, items, upgrade)


@dataclass(frozen=True)
class Serving:
    """A server that is about to take calls, as `serve` announces it.

    Examples
    --------
    >>> ts.fit(log, "bkt").save("model.json")
    >>> ts.serve("model.json", "live.sqlite", prepare_only=True, announce=print)
    bkt: version 1, with 36 items on 3 skills
    """

    url: str | None
    """None with `prepare_only`."""
    token: str | None
    """Only if it had to be made, for want of `TUTOR_SIM_TOKEN`."""
    tutors: list[dict[str, Any]]
    """Each one's `name` and `version`, and how many `skills` and `items` it offers."""
    history: Imported | None
    """What was imported."""

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim serve --json` prints."""
        return asdict(self)

    def __str__(self) -> str:
        tutor = "{name}: version {version}, with {items:,} items on {skills:,} skills"
        lines = [
            *map(tutor.format_map, self.tutors),
            f"History: {self.history}" if self.history else None,
            self.token and f"{_TOKEN}={self.token}",
            self.url and f"Serving on {self.url}",
        ]
        return "\n".join(filter(None, lines))


def serve(
    tutors: str | Path | Sequence[str | Path],
    log: str | Path | DatabaseUrl,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    history: LogSource | None = None,
    items: str | Path | None = None,
    model: str | Path | Sequence[str | Path] = (),
    upgrade: bool = False,
    assign: str | None = None,
    prepare_only: bool = False,
    announce: Callable[[Serving], None] = print,
) -> None:
    """Serve a tutor over HTTP, or an A/B test of several, until SIGTERM or Ctrl-C.

    Calls need the token in `TUTOR_SIM_TOKEN`. If that is not set, one is made and announced.

    Parameters
    ----------
    tutors
        Saved tutors or model files. The first is a test's baseline.
    log, items, model, upgrade, assign
        As for `Tutor.load`.
    host, port
        Where to listen. Port 0 takes any that is free.
    workers
        How many processes take calls.
    history
        A log of earlier answers, to import first.
    prepare_only
        Upgrade or import, and do not serve. Servers that are running follow.
    announce
        Called once, when all is ready.

    Examples
    --------
    >>> ts.fit(log, "bkt").save("model.json")
    >>> ts.serve("model.json", "live.sqlite", history=log, prepare_only=True)
    bkt: version 1, with 36 items on 3 skills
    History: 3,000 answers imported
    """
    if not 1 <= workers <= _MOST_WORKERS:
        raise InputError(f"{argument('workers')} must be from 1 to {_MOST_WORKERS}, not {workers}")
    if not (prepare_only or (find_spec("fastapi") and find_spec("uvicorn"))):
        raise InputError('serving needs an extra. In a clone: pip install ".[server]"')
    saved = load_tutors(tutors, model)
    if asking := [each.name for each in saved if each.tutor.sequencer.needs_explanations]:
        raise InputError(f"{asking[0]} asks for explanations, which only `ts.Tutor` can take in")
    given = os.environ.get(_TOKEN, "").strip()
    made = None if given or prepare_only else secrets.token_urlsafe(32)
    with ExitStack() as stack:
        # What can fail comes first, so that a failure leaves the log as it was.
        listener = None if prepare_only else stack.enter_context(process.listen(host, port))
        answers = (
            None
            if history is None
            else read_history(history, saved[0].with_items(items).curriculum)
        )
        tutor = stack.enter_context(Tutor(saved, log, items, upgrade, assign))
        imported = None if answers is None else tutor.import_history(answers)
        del answers
        url = process.url_of(listener) if listener else None
        announce(Serving(url, made, tutor.versions, imported))
        if listener:
            process.run(listener, as_location(log), tutor.names, made or given, workers)


def load_live(log: str | Path | DatabaseUrl, test: str | None = None) -> LiveResult:
    """Read the verdict of a live log's A/B test, and how well its models predict.

    Parameters
    ----------
    log
        An SQLite file, or a URL that starts with `postgresql://`.
    test
        Which of the scored tests is the outcome. By default the post-test, going by their names.

    Examples
    --------
    >>> for kind in ("bkt", "pfa"):
    ...     ts.fit(log, kind).save(f"{kind}.json")
    >>> with ts.Tutor.load(["bkt.json", "pfa.json"], log="live.sqlite") as tutor:
    ...     _ = tutor.next("ada")
    ...     tutor.score("ada", "post", 0.8)
    >>> ts.load_live("live.sqlite").conclusions["tutor", "verdict"].rows()
    [('pfa', 'not clear')]
    """
    with open_run(log) as stored:
        return LiveResult.load(stored, test)
