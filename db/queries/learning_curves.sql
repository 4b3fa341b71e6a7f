-- The share right by attempt on a skill. It covers only those still practising, so under a
-- mastery rule it stays far below what everyone would score.
SELECT population, tutor, attempt, count(*) AS responses, avg(correct) AS share_right
FROM (
    SELECT *, row_number() OVER (PARTITION BY arm, student, skill ORDER BY step) AS attempt
    FROM named_responses
    WHERE run = (SELECT max(run) FROM runs)
)
GROUP BY arm, attempt;
