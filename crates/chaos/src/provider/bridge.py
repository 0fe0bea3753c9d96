"""Calls an experiment's Python functions and controls for mendbench. It needs only the standard library."""

# Whatever a user's code raises is passed on to mendbench.
# ruff: noqa: BLE001

from __future__ import annotations

import copy
import datetime
import decimal
import enum
import importlib
import inspect
import json
import logging
import math
import numbers
import os
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any

Json = Any
BYTES = "__bytes__"
FLOAT = "__float__"


class Unusable(Exception):
    """The experiment names something that is not there."""


class EventRegistry:
    def register(self, handler: object) -> None:
        print(f"warning: the event handler {type(handler).__name__} will not be called")


def plain(value: object) -> Json:
    """What JSON can hold of a value."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if type(value).__module__ == "numpy" and type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    if isinstance(value, (numbers.Real, decimal.Decimal)):
        return plain_number(value)
    if isinstance(value, bytes):
        return {BYTES: value.decode(errors="replace")}
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else plain_key(key): plain(value[key]) for key in value}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value)


def plain_key(key: object) -> str:
    value = plain(key)
    return str(key) if isinstance(value, dict) else json.dumps(value).strip('"')


def plain_number(value: Any) -> Json:
    """JSON has no infinity and no NaN. A whole Decimal or Fraction keeps all its digits."""
    number = float(value)
    if not math.isfinite(number):
        return {FLOAT: str(number)}
    if not isinstance(value, float) and value == int(value):
        return int(value)
    return number


def restored(members: dict[str, Json]) -> Json:
    if list(members) == [FLOAT]:
        return float(members[FLOAT])
    return members[BYTES].encode() if list(members) == [BYTES] else members


def describe(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(type(error), error)).strip()


def load(request: Json) -> Any:
    try:
        return importlib.import_module(request["module"])
    except Exception as error:
        raise Unusable(f"{sys.executable} cannot import `{request['module']}`: {describe(error)}") from None


def find(request: Json) -> Callable[..., object]:
    function: Callable[..., object] | None = getattr(load(request), request["func"], None)
    if not callable(function):
        raise Unusable(f"`{request['module']}` has no function `{request['func']}`")
    return function


def signature(function: Callable[..., object]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        return None


def wanted(function: Callable[..., object], offered: dict[str, Any]) -> dict[str, Any]:
    known = signature(function)
    return {name: value for name, value in offered.items() if known and name in known.parameters}


def check(request: Json) -> None:
    function = find(request)
    known = signature(function)
    try:
        if known:
            given = dict.fromkeys(request["arguments"])
            known.bind(**{**given, **wanted(function, {"secrets": None, "configuration": None})})
    except TypeError as error:
        raise Unusable(f"the arguments do not fit `{request['func']}`: {error}") from None


def call(request: Json) -> object:
    function = find(request)
    offered = {name: request[name] for name in ("secrets", "configuration") if request[name] is not None}
    return function(**{**(request["arguments"] or {}), **wanted(function, offered)})


def hook(request: Json) -> Json:
    """Calls a control's hook, if it has that one, and reports what the hook has changed."""
    name, shared = request["hook"], request["shared"]
    function = getattr(load(request), name, None)
    if function is None:
        return {}
    before, reply = copy.deepcopy(shared), {}
    offered = {**shared, "extensions": (shared["experiment"] or {}).get("extensions")}
    try:
        if name == "validate_control":
            function(request["control"])
        elif name == "cleanup_control":
            function()
        elif name == "configure_control":
            offered["event_registry"] = EventRegistry()
            function(**{**request["arguments"], **wanted(function, offered)})
        else:
            context = request["source"] or shared["experiment"]
            for step in request["context"].split("/")[1:]:
                context = context[int(step) if isinstance(context, list) else step]
            function(context=context, **{**request["arguments"], **wanted(function, offered)})
    except Exception as error:
        interrupts = any(kind.__name__ == "InterruptExecution" for kind in type(error).__mro__)
        reply = {"interruption": str(error)} if interrupts else {"error": describe(error)}
    return {**reply, "changed": {key: value for key, value in shared.items() if value != before[key]}}


class Bridge:
    def __init__(self) -> None:
        # The functions get an empty input, and what they print goes to standard error.
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.for_main_thread: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self.replying = threading.Lock()
        self.running: set[int] = set()
        self.is_interruptible = False

    def serve(self) -> None:
        parent = os.getppid()
        signal.signal(signal.SIGINT, self.interrupt)
        # Chaos Toolkit's `exit_gracefully` and `exit_ungracefully` signal their own process.
        for number in (signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, lambda received, _: os.kill(parent, received) if os.getppid() == parent else None)
        threading.Thread(target=self.listen, daemon=True).start()
        while (request := self.for_main_thread.get())["job"] != "quit":
            self.answer(request)

    def interrupt(self, *_: object) -> None:
        if self.is_interruptible:
            self.is_interruptible = False
            raise KeyboardInterrupt

    def listen(self) -> None:
        for line in self.requests:
            request = json.loads(line, object_hook=restored)
            if request["job"] == "quit":
                self.for_main_thread.put(request)
                return
            self.running.add(request["id"])
            if request["on_main_thread"]:
                self.for_main_thread.put(request)
            else:
                threading.Thread(target=self.answer, args=(request,), daemon=True).start()
        # mendbench has died, and an action must not go on after its rollback.
        if self.running:
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    def answer(self, request: Json) -> None:
        jobs: dict[str, Callable[[Json], object]] = {"check": check, "call": call, "hook": hook}
        try:
            self.is_interruptible |= request["on_main_thread"]
            try:
                ending, value = "returned", plain(jobs[request["job"]](request))
            finally:
                self.is_interruptible &= not request["on_main_thread"]
        except Unusable as error:
            ending, value = "broken", str(error)
        except Exception as error:
            ending, value = "raised", describe(error)
        except BaseException as error:
            ending, value = "interrupted", describe(error)
        reply = json.dumps({"ending": ending, "value": value}, ensure_ascii=False)
        with self.replying:
            self.running.discard(request["id"])
            # The NUL sets the reply apart from anything that the interpreter printed as it started.
            self.replies.write(f"\0{request['id']} {reply}\n".encode(errors="replace"))
            self.replies.flush()


if __name__ == "__main__":
    # Modules in the working folder can be used, but hide no installed one.
    sys.path.append(os.getcwd())
    log = logging.getLogger("chaostoolkit")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    Bridge().serve()
