-- name: opinions
SELECT checkpoint, generation_id, judge, version, label, reason, call_id FROM state_judgments

-- name: targeted
SELECT generation_id, 'disputed' AS reason FROM state_judgments
WHERE label <> 'unjudged' AND (judge, label) <> ('rule', 'unclear')  -- the rules leave that to the models
GROUP BY generation_id HAVING count(DISTINCT label) > 1
UNION
SELECT generation_id, coalesce(machine_label, label) AS judged FROM canonical_labels
SEMI JOIN state_judgments USING (generation_id) LEFT JOIN parsed_actions USING (generation_id)
WHERE judged = 'unclear' OR (judged = 'unjudged' AND valid IS NOT false)
