-- name: steps
SELECT
    run_id,
    left(trim(step.action), $longest) AS did,
    if($only_actions, '', left(step.thought, $longest)) AS said,
    '' AS saw
FROM (SELECT checkpoint, run_id, unnest(steps) AS step, generate_subscripts(steps, 1) AS place FROM trajectories)
WHERE list_contains($checkpoints, checkpoint) ORDER BY place

-- name: notes
-- Rules clear no run, so their `unclear` says something only where no other judge spoke.
SELECT run_id, label, judge, left(
    coalesce(nullif(array_to_string([each.detail FOR each IN findings], ' '), ''), reason, reasoning, ''), $longest
)
FROM trajectory_evaluations WHERE list_contains($checkpoints, checkpoint)
QUALIFY judge <> 'rule' OR label <> 'unclear' OR count(*) OVER (PARTITION BY run_id) = 1
ORDER BY judge <> 'rule', judge, evaluation_id
