"""Getting into an SDK that has no hooks: wrapping its functions, as soon as the user's code has imported it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import partial, wraps
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

# The SDK's own function, which a wrapper is given first.
Original = Callable[..., Any]
_Action = Callable[[ModuleType], object]


def wrap_method(owner: object, name: str, around: Callable[..., Any]) -> None:
    """Sends calls of a class's or a module's function through `around(original, …)`, if the SDK's version has it."""
    if name not in vars(owner):
        return
    original = getattr(owner, name)

    @wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return around(original, *arguments, **keywords)

    setattr(owner, name, staticmethod(wrapper) if isinstance(vars(owner)[name], staticmethod) else wrapper)


def wrap_function(function: Callable[..., Any], around: Callable[..., Any]) -> None:
    """As `wrap_method`, but the function itself is changed, for scripts that have already imported it by name."""
    inner = inspect.unwrap(function)
    if not isinstance(inner, FunctionType) or inner.__closure__:
        return

    def forward(*arguments: Any, _qdebug_call: Callable[..., Any], **keywords: Any) -> Any:
        return _qdebug_call(*arguments, **keywords)

    original = FunctionType(inner.__code__, inner.__globals__, argdefs=inner.__defaults__)
    original.__kwdefaults__ = inner.__kwdefaults__
    vars(inner)["__signature__"] = inspect.signature(inner)
    inner.__code__, inner.__defaults__ = forward.__code__, None
    inner.__kwdefaults__ = {"_qdebug_call": partial(around, original)}


def after_import(name: str, action: _Action) -> None:
    """Calls the action with the module once that is imported, or at once if it has been. It imports nothing."""
    if _WATCHER not in sys.meta_path:
        sys.meta_path.insert(0, _WATCHER)
    _WATCHER.actions.setdefault(name, []).append(action)
    if name in sys.modules:
        action(sys.modules[name])


class _ImportWatcher:
    """An entry of `sys.meta_path` that lets the others find a module, and acts once it has run."""

    def __init__(self) -> None:
        self.actions: dict[str, list[_Action]] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.actions:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            # One loader may serve many modules.
            if module.__spec__ is spec:
                for action in self.actions[name]:
                    action(module)

        spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


_WATCHER = _ImportWatcher()
