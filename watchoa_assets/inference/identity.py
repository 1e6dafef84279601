"""Who a model is: the hashes of its files, or what its endpoint is declared to serve. Nothing here loads torch."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from watchoa_assets.core import ids
from watchoa_assets.core.config import ModelConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.core.project import state_folder
from watchoa_assets.inference.addresses import public_name, public_url, selecting_url
from watchoa_assets.inference.model_files import ModelFiles, locate

# A file changed this recently could change again within one tick of a coarse file system's clock.
_SETTLED_SECONDS = 2
_WORTH_REMEMBERING_BYTES = 4 << 20


class Identity(msgspec.Struct, frozen=True):
    kind: Literal["measured", "declared"]
    facts: dict[str, str]  # no path, device or key: the same model is the same anywhere

    @property
    def json(self) -> str:
        return ids.canonical(self.facts).decode()


def identify(config: ModelConfig, root: Path) -> Identity:
    if config.base_url is None:
        return measure(locate(config, root), config, root)
    endpoint, model = public_url(config.base_url), public_name(config.model or "")
    declared = {"endpoint": endpoint, "model": model, "revision": config.revision}
    if (whole := (selecting_url(config.base_url), config.model)) != (endpoint, model):
        declared["address"] = ids.make_id("address", whole)
    return Identity("declared", {name: value for name, value in declared.items() if value} | _options(config))


def _options(config: ModelConfig) -> dict[str, str]:
    """Those of a model's own keys that change its replies. A request's body may hold a secret, so it is hashed."""
    given = config.model_dump(include={"reasoning_effort", "chat_template_kwargs", "extra_body"}, exclude_defaults=True)
    return given | ({"extra_body": ids.make_id("body", config.extra_body)} if "extra_body" in given else {})


def identity_settings(config: ModelConfig, root: Path) -> dict[str, object]:
    """As a part's settings have it. The hub's commits stay out of the identity: equal files are the same model."""
    identity = identify(config, root)
    commits = {} if config.base_url else locate(config, root).commits
    return {"identity_kind": identity.kind, "identity": identity.facts, **({"commits": commits} if commits else {})}


def is_pinned(kind: str, facts: Mapping[str, str]) -> bool:
    """Whether other weights would be another identity."""
    return kind != "declared" or "revision" in facts


def confirm(found: Identity, expected: Mapping[str, str], config: ModelConfig) -> None:
    """Replies are stored under an identity, so they must come from the files that it was measured on."""
    if differing := sorted({part for part, _ in found.facts.items() ^ expected.items()}):
        raise ModelError(
            f"The {' and '.join(differing)} of {config.model} differ from those that this run began with. "
            "See that every machine has the same files, and that nothing is writing them; then run again."
        )


def measure(files: ModelFiles, config: ModelConfig, root: Path) -> Identity:
    parts = {
        "weights": files.weight_files(),
        "config": files.config_files(),
        "adapter": files.adapter_files(),
        "tokenizer": files.tokenizer_files(),
        "chat_template": files.template_files(),
        "code": files.code_files() if config.trust_remote_code else [],
    }
    hashes = {part: _digest(paths, state_folder(root) / "hashes") for part, paths in parts.items() if paths}
    return Identity("measured", {**hashes, "dtype": config.dtype, **_options(config)})


def _digest(paths: Iterable[Path], memo: Path) -> str:
    try:
        return ids.digest("files", {path.name: _sha256(path, memo) for path in paths})
    except OSError as error:
        raise ModelError(f"{error.filename} cannot be read: {error.strerror}. Check its permissions.") from error


def _sha256(path: Path, memo: Path) -> str:
    """A file's hash, remembered under its change time, which no copy or `touch` can set back."""
    stat = path.stat()
    if stat.st_size < _WORTH_REMEMBERING_BYTES or time.time() - stat.st_ctime < _SETTLED_SECONDS:
        return ids.file_sha256(path)
    stamp = (str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    entry = memo / ids.make_id("file", stamp)
    with suppress(OSError, ValueError):
        if len(remembered := bytes.fromhex(entry.read_text())) == 32:  # an entry cut short by a kill is passed over
            return remembered.hex()
    sha256 = ids.file_sha256(path)
    with suppress(OSError):  # a read-only project is only slower
        memo.mkdir(parents=True, exist_ok=True)
        entry.write_text(sha256)
    return sha256
