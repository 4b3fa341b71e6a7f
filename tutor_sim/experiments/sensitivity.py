"""Repeats of an arm that show whether its comparison hinges on what the log hardly contains."""

import math
from collections.abc import Iterator
from dataclasses import replace

from tutor_sim.data.arm import Repeat
from tutor_sim.data.units import DAY, MINUTE
from tutor_sim.engine.world import Schedule, World
from tutor_sim.scenario.grounds import Grounds


def sensitivity_worlds(
    population: str, world: World, grounds: Grounds
) -> Iterator[tuple[Repeat, World]]:
    if (attempts := grounds.support.attempts) and population not in grounds.stress_tests:
        yield from _other_limits(world, attempts)
    if grounds.delay_is_beyond_log:
        yield Repeat.WITHIN_GAPS, _within_gaps(world, grounds)


def _other_limits(world: World, attempts: int) -> Iterator[tuple[Repeat, World]]:
    """`attempts` is the log's reach. A tutor's own lower limit is its design, and so stays."""
    own = world.tutor.max_attempts
    limits = {
        Repeat.WITHIN_ATTEMPTS: min(own, attempts),
        Repeat.LIMIT_HALVED: min(own, math.ceil(attempts / 2)),
        Repeat.LIMIT_DOUBLED: own if own < attempts else max(own, 2 * attempts),
    }
    for repeat, limit in limits.items():
        if limit != own:
            yield (
                repeat,
                replace(world, tutor=world.tutor.model_copy(update={"max_attempts": limit})),
            )


def _within_gaps(world: World, grounds: Grounds) -> World:
    """With the calendar drawn in until the test is no later than the log reaches."""
    scale = (grounds.support.gap_days or 0) / grounds.delay_days

    def drawn_in(schedule: Schedule) -> Schedule:
        every_days = max(scale * schedule.every_days, schedule.minutes * MINUTE / DAY)
        return schedule.model_copy(update={"every_days": every_days})

    schedule, timetables = (
        world.schedule and drawn_in(world.schedule),
        list(map(drawn_in, world.classes.timetables)),
    )
    end = schedule.end / DAY if schedule else 0.0
    return replace(
        world,
        schedule=schedule,
        classes=world.classes.model_copy(update={"timetables": timetables}),
        post_test=world.post_test.model_copy(
            update={"days_after": scale * world.post_test.days_after}
        ),
        tests={
            name: test.model_copy(update={"day": min(test.day, end + scale * test.day)})
            for name, test in world.tests.items()
        },
    )
