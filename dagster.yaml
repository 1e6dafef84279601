# Lets a bare `dagster dev` in this folder share its runs with `watchoa run` and `watchoa ui`.
storage:
  sqlite:
    base_dir: .watchoa/dagster
telemetry:
  enabled: false
nux:
  enabled: false
python_logs:
  python_log_level: INFO
concurrency:
  runs:
    max_concurrent_runs: 2
