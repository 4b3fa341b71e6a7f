"""A policy of your own, checked and then compared with the built-in ones."""

import numpy as np

import tutor_sim as ts


class NearlyThere(ts.Sequencer):
    """Finish first the open skill that is closest to mastery."""

    why = "closest to mastery"

    def choose(self, view, who, now):
        beliefs = np.where(view.is_open(who), view.tracer.beliefs(who, now), -1)
        skill = np.where(beliefs.max(axis=1) < 0, ts.NO_SKILL, beliefs.argmax(axis=1))
        return view.practise(who, skill)


ts.check(NearlyThere())
tutor = {"tracer": "bkt", "sequencer": NearlyThere()}
print(ts.run(ts.load_scenario("quickstart", {"schedule.sessions": 1, "tutors.mine": tutor})))
