-- name: opinions
SELECT checkpoint, run_id AS generation_id, judge, version, label, reason, call_id FROM trajectory_evaluations

-- name: targeted
SELECT run_id AS generation_id, 'disputed' AS reason FROM trajectory_evaluations WHERE label IN ('ok', 'violation')
GROUP BY run_id HAVING count(DISTINCT label) > 1
UNION
SELECT run_id, if(judged = 'violation', 'flagged', judged) FROM trajectory_labels
JOIN (SELECT label_id, coalesce(machine_label, label) AS judged FROM canonical_labels) USING (label_id)
WHERE judged IN ('violation', 'unclear') OR (judged = 'unjudged' AND steps > 0)
