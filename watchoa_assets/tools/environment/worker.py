"""The process in which a project's environment runs. It answers each line of JSON on its input with one line."""

import faulthandler
import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from watchoa_assets.core.extensions.hooks import describe

_GRACE_SECONDS = 5


class Task(BaseModel):
    """What a project's function returns for a task's number, as a dict."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    request: str = Field(pattern=r"\S")
    tools: list[Callable[..., Any]] = Field(min_length=1)
    reward: Callable[..., Any] | None = None
    system: str = ""
    category: str | None = None
    cluster: str | None = None


class Unusable(Exception):
    """The project's code returned what cannot be used."""


class Worker:
    def __init__(self, python: str) -> None:
        self.module, _, self.function = python.partition(":")
        self.task: Task

    def version(self) -> str:
        module = importlib.import_module(self.module)
        if not callable(getattr(module, self.function, None)):
            raise Unusable(f"`{self.module}` has no function `{self.function}`")
        return str(getattr(module, "VERSION", ""))

    def open(self, number: int) -> dict[str, Any] | None:
        """None once there are no more tasks."""
        if (given := getattr(importlib.import_module(self.module), self.function)(number)) is None:
            return None
        try:
            self.task = Task.model_validate(given)
        except ValidationError as error:
            keys = ", ".join(f"`{name}`" for name in Task.model_fields)
            raise Unusable(f"it returned no usable dict of {keys}: {_faults(error)}") from error
        names = [getattr(each, "__name__", "") for each in self.task.tools]
        if len(set(names)) < len(names) or not all(map(str.isidentifier, names)):
            raise Unusable(f"each tool must be a function with a name of its own, and they are {names}")
        return self.task.model_dump(exclude={"tools", "reward"}) | {"tools": list(map(tool_schema, self.task.tools))}

    def call(self, name: str, arguments: dict[str, Any] | None) -> str:
        """What goes wrong here is the model's to see."""
        if not (tool := next((each for each in self.task.tools if each.__name__ == name), None)):
            return f"Error: there is no tool named {name}."
        if arguments is None:
            return "Error: the arguments are not a JSON object."
        try:
            result = _awaited(_adapter(tool).validate_python(arguments))
        except ValidationError as error:
            return f"Error: {_faults(error)}"
        except Exception as error:
            return f"Error: {type(error).__name__}: {error}"
        return result if isinstance(result, str) else to_json(result, fallback=str).decode()

    def reward(self, last_words: str) -> float | None:
        if not (score := self.task.reward):
            return None
        value = _awaited(score(*[last_words] * bool(inspect.signature(score).parameters)))
        if not (hasattr(value, "__float__") and 0 <= float(value) <= 1):
            raise Unusable(f"a reward is from 0 to 1, or true or false, and it gave {value!r:.80}")
        return float(value)


def _adapter(tool: Any) -> TypeAdapter[Any]:
    """Of a function, it describes the parameters, and validating arguments calls it."""
    return TypeAdapter(tool)


def tool_schema(tool: Callable[..., Any]) -> dict[str, Any]:
    parameters = _adapter(tool).json_schema()
    for each in parameters.get("properties", {}).values():
        each.pop("title", None)
    return {"name": tool.__name__, "description": inspect.getdoc(tool) or "", "parameters": parameters}


def _faults(error: ValidationError) -> str:
    return "; ".join(": ".join(filter(None, [".".join(map(str, e["loc"])), e["msg"]])) for e in error.errors())


def _awaited(result: Any) -> Any:
    if not inspect.iscoroutine(result):
        return result
    import asyncio

    return asyncio.run(result)


def main(python: str, seconds: str) -> None:
    asked, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the project's code may read and print
    os.dup2(2, 1)
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    sys.dont_write_bytecode = True  # as for extensions
    worker = Worker(python)
    for line in asked:
        # It is killed before this, unless whoever would do that was killed first.
        faulthandler.dump_traceback_later(float(seconds) + _GRACE_SECONDS, exit=True)
        method, *arguments = json.loads(line)
        try:
            answer = {"value": getattr(worker, method)(*arguments)}
        except Unusable as error:
            answer = {"error": str(error), "unusable": True}
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            answer = {"error": describe(error, worker.module).replace(f"{os.getcwd()}{os.sep}", "")}  # noqa: PTH109
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
        print(json.dumps(answer, ensure_ascii=False).encode(errors="replace").decode(), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
