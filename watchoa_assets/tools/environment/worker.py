"""The process in which a project's environment runs. It answers each line of JSON on its input with one line."""

import asyncio
import atexit
import faulthandler
import importlib
import inspect
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_json

from watchoa_assets.core.extensions.hooks import describe

_GRACE_SECONDS = 5
_LOOP = asyncio.Runner()  # one for all calls, as a tool may keep a connection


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
            given = _parameters(tool).model_validate(arguments)
        except ValidationError as error:
            return f"Error: {_faults(error)}"
        try:
            result = _awaited(tool(**{key[1:]: getattr(given, key) for key in given.model_fields_set}))
        except Exception as error:
            traceback.print_exc()
            return f"Error: {type(error).__name__}: {error}"
        return result if isinstance(result, str) else to_json(result, fallback=str, bytes_mode="base64").decode()

    def reward(self, last_words: str) -> float | None:
        if not (score := self.task.reward):
            return None
        required = (each for each in inspect.signature(score).parameters.values() if each.default is each.empty)
        value = _awaited(score(*[last_words] * any(required)))
        if not (hasattr(value, "__float__") and 0 <= float(value) <= 1):
            raise Unusable(f"a reward is from 0 to 1, or true or false, and it gave {value!r:.80}")
        return float(value)


def _parameters(tool: Callable[..., Any]) -> type[BaseModel]:
    """Under aliases, as a field cannot have every name. An object as a default, with no annotation, is state."""
    hints, fields = get_type_hints(tool, include_extras=True), dict[str, Any]()
    for name, each in inspect.signature(tool).parameters.items():
        binds = name not in hints and not isinstance(each.default, type(each.empty) | str | int | float | None)
        if not binds and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            annotated: Any = Annotated[hints.get(name, Any), Field(alias=name)]
            fields[f"a{name}"] = annotated, ... if each.default is each.empty else each.default
    return create_model("Parameters", __config__=ConfigDict(extra="forbid"), **fields)


def tool_schema(tool: Callable[..., Any]) -> dict[str, Any]:
    parameters = _parameters(tool).model_json_schema()
    for each in (parameters, *parameters["properties"].values()):
        each.pop("title", None)
    return {"name": tool.__name__, "description": inspect.getdoc(tool) or "", "parameters": parameters}


def _faults(error: ValidationError) -> str:
    return "; ".join(": ".join(filter(None, [".".join(map(str, e["loc"])), e["msg"]])) for e in error.errors())


def _awaited(result: Any) -> Any:
    return _LOOP.run(result) if inspect.iscoroutine(result) else result


def main(python: str, seconds: str) -> None:
    asked, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the project's code may read and print
    os.dup2(2, 1)
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    sys.dont_write_bytecode = True  # as for extensions
    atexit.register(os.killpg, 0, signal.SIGKILL)  # last of all, with whatever it has started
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
            traceback.print_exc()
            answer = {"error": describe(error, worker.module).replace(f"{os.getcwd()}{os.sep}", "")}  # noqa: PTH109
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
        print(json.dumps(answer, ensure_ascii=False).encode(errors="replace").decode(), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
