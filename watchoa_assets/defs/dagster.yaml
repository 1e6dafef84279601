# The instance that `watchoa run`, `check` and `ui` share, unless DAGSTER_HOME names another.
# watchoa rewrites this file. For settings of your own, use DAGSTER_HOME.
telemetry:
  enabled: false
nux:
  enabled: false
# Or each event is printed. The event log keeps them all.
python_logs:
  python_log_level: INFO
concurrency:
  runs:
    max_concurrent_runs: 2
# Fails a run that never got past starting, which would otherwise keep its place in the queue.
run_monitoring:
  enabled: true
# Capturing a run's output would take the terminal from its progress bars.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
