-- name: steps
-- A page is too long for an outline, so the product that was picked or bought stands for it.
SELECT
    generation_id,
    left(concat_ws(
        ' · ',
        coalesce(verb || '[' || coalesce(argument, '') || ']', '(no action)'),
        if(purchased OR attempted, states.item_price, NULL),
        if(picked OR purchased OR attempted, actions.item_title, NULL)
    ), $longest) AS did,
    coalesce(said, '') AS said,
    '' AS saw
FROM parsed_actions AS actions
LEFT JOIN (SELECT generation_id, left(trim(reply), $longest) AS said FROM generations WHERE NOT $only_actions)
USING (generation_id)
LEFT JOIN shop_states AS states USING (state_id)
WHERE list_contains($checkpoints, actions.checkpoint)
