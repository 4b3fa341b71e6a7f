"""Finding what is wrong with the content."""

from tutor_sim.auditing import result as auditing
from tutor_sim.auditing.result import Audit
from tutor_sim.auditing.taggings import Taggings, read_tagged
from tutor_sim.logs.reader import LogSource

__all__ = ["Audit", "Taggings", "audit"]


def audit(log: LogSource, taggings: Taggings = ()) -> Audit:
    """Find the items and skills that are most worth fixing.

    Parameters
    ----------
    log
        The responses.
    taggings
        Rival skills for the items, to compare with the log's own: one, a list, or a dict by name.
        If the log has no one tagging of its own, the first is audited.

    Examples
    --------
    >>> import polars as pl
    >>> reversed_key = pl.col("correct") ^ (pl.col("item") == "add.1").cast(pl.Int8)
    >>> result = ts.audit(log.to_frame().with_columns(reversed_key))
    >>> result.fixes.select("name", "problem").row(0)
    ('add.1', 'mis-keyed')
    """
    return auditing.audit(read_tagged(log, taggings, {}))
