"""Finds the source that an extension is made of, without running any of it."""

import ast
import importlib
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from watchoa_assets.core.errors import ExtensionError

_NEVER_OWN = sys.stdlib_module_names | {"watchoa_assets"}


def source_of(name: str, folder: Path) -> dict[str, str]:
    return {module: _text(path) for module, path in source_files(name, folder).items()}


def source_files(name: str, folder: Path) -> dict[str, Path]:
    """Each module in the extension's top-level package, and in what these import from `folder`."""
    package = name.partition(".")[0]
    if package in _NEVER_OWN:
        raise ExtensionError(f"The extension `{name}` has the name of a module of Python or watchoa. Rename it.")
    importlib.invalidate_caches()
    spec = _find(package, folder) or _installed(package)
    if spec is None:
        raise ExtensionError(
            f"The extension `{name}` cannot be imported: there is no module `{package}` in {folder} "
            f"or in the environment of {sys.executable}. Correct the name, or install its package."
        )
    paths: dict[str, Path] = {}
    waiting, seen = [spec], {package, *_NEVER_OWN}
    while waiting:
        for module, path in _files(waiting.pop()):
            paths[module] = path
            imported = set(_imported(_text(path))) - seen
            seen |= imported
            waiting += [found for each in imported if (found := _find(each, folder)) and _lies_in(found, folder)]
    return paths


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="backslashreplace")  # whatever its line ends


def _find(package: str, folder: Path) -> ModuleSpec | None:
    return PathFinder.find_spec(package, [str(folder), *sys.path])


def _installed(package: str) -> ModuleSpec | None:
    """An editable install has a finder of its own. `sys.modules` is not asked: it may hold another project's."""
    specs = (finder.find_spec(package, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


def _lies_in(spec: ModuleSpec, folder: Path) -> bool:
    return any(Path(place).parent == folder for place in spec.submodule_search_locations or [spec.origin or ""])


def _files(spec: ModuleSpec) -> Iterator[tuple[str, Path]]:
    if spec.submodule_search_locations is None and spec.origin:
        yield spec.name, Path(spec.origin)
    for place in spec.submodule_search_locations or ():
        for path in Path(place).rglob("*.py"):
            parts = path.relative_to(place).with_suffix("").parts
            if all(map(str.isidentifier, parts)):  # editors' backups cannot be imported
                yield ".".join((spec.name, *parts)), path


def _imported(text: str) -> Iterator[str]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return  # importing it says where
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
