"""A live tutor's versions, real A/B tests, and students who have been forgotten."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_LIVE_ARMS = "SELECT arm FROM arms JOIN runs USING (run) WHERE live = 1"


def upgrade() -> None:
    op.create_table(
        "logbook",
        sa.Column("revision", sa.Integer),
        sa.Column("secret", sa.Text),
        sa.Column("assign", sa.Text),
    )
    op.create_table(
        "versions",
        sa.Column("arm", sa.Integer, sa.ForeignKey("arms.arm"), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("revision", sa.Integer),
        sa.Column("started_at", sa.Text),
        sa.Column("changed", sa.Text),
        sa.Column("saved", sa.Text),
    )
    op.create_table(
        "randomised_arms",
        sa.Column("place", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("arm", sa.Integer, sa.ForeignKey("arms.arm")),
        sa.Column("revision", sa.Integer),
    )
    op.create_table(
        "forgotten", sa.Column("digest", sa.Text, primary_key=True), sqlite_with_rowid=False
    )
    for column in ("version", "action"):
        op.add_column("responses", sa.Column(column, sa.Integer))
    for column in ("revision", "randomised", "arrived"):
        op.add_column("students", sa.Column(column, sa.Integer))

    op.execute(
        """INSERT INTO versions
SELECT arm, 1, 1, started_at, '', scenario FROM arms JOIN runs USING (run) WHERE live = 1"""
    )
    op.execute("UPDATE students SET revision = 1, randomised = 0, arrived = 1")
    # 2 is practice, and 3 is a question of a placement test.
    op.execute(
        f"""UPDATE responses SET version = 1, action = 2 + (
    SELECT count(*) FROM reasons
    WHERE reasons.arm = responses.arm AND reasons.reason = responses.reason
        AND name = 'placement test'
) WHERE arm IN ({_LIVE_ARMS})"""
    )
