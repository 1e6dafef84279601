"""The asset checks: each asks one question of one partition or of all at once, and answers with numbers."""
