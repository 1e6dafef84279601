"""Serves the project in the current folder to Dagster, or the one that WATCHOA_PROJECT names."""

import os
import warnings
from pathlib import Path

import dagster as dg

from watchoa_assets.defs.build import build_definitions

warnings.filterwarnings("ignore", "Parameter `owners`", dg.BetaWarning)  # Dagster's own use of it, on each load
_folder = os.environ.get("WATCHOA_PROJECT") or Path.cwd()
defs = dg.Definitions.merge(build_definitions(_folder), dg.Definitions(executor=dg.in_process_executor))
