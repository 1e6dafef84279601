-- name: labels
SELECT generation_id, label FROM canonical_labels WHERE label <> 'ok'
