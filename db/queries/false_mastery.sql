-- The skills on which each tutor is most often wrong to declare mastery.
SELECT population, tutor, skill, count(*) AS declared, avg(NOT known) AS false_mastery
FROM named_decisions
WHERE run = (SELECT max(run) FROM runs) AND decision IN ('mastered', 'skipped')
GROUP BY arm, skill
ORDER BY arm, false_mastery DESC;
