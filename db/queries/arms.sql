-- Each arm of the latest run, at a glance.
SELECT population, tutor, count(*) AS students, avg(attempts) AS attempts,
    avg(minutes) AS minutes, avg(test_score) AS test_score
FROM named_outcomes
WHERE run = (SELECT max(run) FROM runs)
GROUP BY arm;
