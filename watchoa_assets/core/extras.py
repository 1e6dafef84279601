"""The optional dependencies, and the command that installs them."""

import shlex
import sys
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

from packaging.requirements import Requirement

from watchoa_assets.core.errors import MissingExtra

# As in pyproject.toml. watchoa is on no package index, so asking pip for `watchoa[local]` might fetch a stranger's.
EXTRAS = {
    "local": ("llguidance>=1.5", "peft>=0.18", "safetensors>=0.4", "torch>=2.6,<3", "transformers>=5.27,<6"),
    "cluster": ("distributed>=2025.1",),
    "inspect": ("inspect-ai>=0.3.298",),
}


def require_extra(extra: str, feature: str) -> None:
    """Versions count, as a library may have come with another package. The command works from any folder."""
    if lacking := [said for each in EXTRAS[extra] if (said := _lack(Requirement(each)))]:
        python = sys.executable
        install = [python, "-m", "pip", "install"] if find_spec("pip") else ["uv", "pip", "install", "--python", python]
        raise MissingExtra(
            f"{feature} needs the extra watchoa[{extra}] ({', '.join(lacking)}). "
            f"Install it: {shlex.join([*install, *EXTRAS[extra]])}"
        )


def _lack(wanted: Requirement) -> str | None:
    try:
        found = version(wanted.name)
    except PackageNotFoundError:
        return f"no {wanted.name}"
    return None if wanted.specifier.contains(found, prereleases=True) else f"{wanted.name} is {found}"
