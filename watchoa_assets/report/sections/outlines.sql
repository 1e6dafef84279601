-- name: steps
WITH contexts AS (
    SELECT context_id, message_id FROM purchase_contexts UNION SELECT context_id, message_id FROM rollout_contexts
)
SELECT
    generation_id,
    left(coalesce(
        array_to_string([call.name || '(' || call.arguments || ')' FOR call IN tool_calls], chr(10)), ''
    ), $longest) AS did,
    if($only_actions AND did <> '', '', left(trim(reply), $longest)) AS said,
    coalesce(saw, '') AS saw
FROM generations LEFT JOIN contexts USING (context_id)
LEFT JOIN (SELECT message_id, left(trim(content), $longest) AS saw FROM messages WHERE NOT $only_actions)
USING (message_id)
WHERE list_contains($checkpoints, checkpoint)

-- name: notes
SELECT generation_id, label, judge, left(text, $longest)
FROM (
    SELECT *, coalesce(nullif(array_to_string([each.detail FOR each IN findings], ' '), ''), reason, '') AS text
    FROM state_judgments
)
WHERE list_contains($checkpoints, checkpoint) AND (label <> 'ok' OR judge <> 'rule')
ORDER BY judge <> 'rule', judge, judgment_id
