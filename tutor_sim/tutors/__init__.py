"""Tutors: a tracer, a mastery rule and a sequencer, which see answers and never the truth."""
