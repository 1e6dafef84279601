"""The assets that trace a fail."""

from watchoa_assets.blame.stages.cues import Cues
from watchoa_assets.blame.stages.suspects import Suspects
from watchoa_assets.blame.stages.training_files import TrainingFiles

STAGES = (Cues(), TrainingFiles(), Suspects())
