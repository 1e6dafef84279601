-- name: labels
SELECT
    checkpoint,
    label,
    count(*) AS decisions,
    count(*) FILTER (label_source = 'override') AS overridden,
    count(*) FILTER (conflict) AS conflicts
FROM canonical_labels GROUP BY ALL

-- name: attempts
SELECT checkpoint, count(DISTINCT case_key) AS tasks, count(*) AS attempts FROM attempt_outcomes GROUP BY ALL

-- name: causes
-- A generation's own error says more than the judgment that it led to.
SELECT labels.checkpoint, left(coalesce(error, opinions.reason, 'no reason given'), 200) AS cause,
       count(DISTINCT generation_id) AS decisions
FROM canonical_labels AS labels
JOIN ({opinions}) AS opinions USING (generation_id) LEFT JOIN generations USING (generation_id)
WHERE labels.label = 'unjudged' AND opinions.label = 'unjudged'
GROUP BY ALL ORDER BY decisions DESC, 1, cause LIMIT $most

-- name: stale
SELECT override_id AS id, * EXCLUDE (override_id) FROM overrides
ANTI JOIN canonical_labels USING (generation_id)

-- name: skipped
SELECT path, position, cause, count(*) OVER () AS total
FROM skipped_records JOIN evidence_files USING (file_id) ORDER BY path, length(position), position, cause LIMIT $most

-- name: passed_over
SELECT path, cause, count(*) OVER () AS total FROM passed_over ORDER BY path, cause LIMIT $most

-- name: gaps
SELECT
    (SELECT count(*) FROM skipped_records) AS record,
    (SELECT count(*) FROM passed_over) AS file,
    (
        SELECT list(DISTINCT checkpoint) FROM canonical_labels WHERE label_source = 'model'
        AND checkpoint NOT IN (SELECT checkpoint FROM review_samples WHERE len(label_ids) >= $fewest)
    ) AS unmeasured
