"""Acting on a library as soon as the user's code imports it, so that qdebug imports none that is not in use."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_Action = Callable[[ModuleType], object]


def after_import(name: str, action: _Action) -> None:
    """At once, if the module has been imported."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _FINDER.actions.setdefault(name, []).append(action)
    if name in sys.modules:
        action(sys.modules[name])


class _Finder:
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


_FINDER = _Finder()
