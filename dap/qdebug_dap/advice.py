"""Messages advise command-line flags. This names what takes their place in an editor."""

from __future__ import annotations

import re

_INPUT = re.compile(r"with --input(?: (\w+)=VALUE)?")
_LIMIT = re.compile(r"with --(max(?:-[a-z]+)+)")


def limit_key(name: str) -> str:
    """`max-memory` and `max_memory` are `maxMemory` among a launch's `limits`."""
    first, *rest = re.split("[-_]", name)
    return first + "".join(word.title() for word in rest)


def for_editor(text: str) -> str:
    text = _INPUT.sub(_input_advice, text)
    return _LIMIT.sub(lambda match: f"with `{limit_key(match[1])}` in the launch configuration's `limits`", text)


def _input_advice(match: re.Match[str]) -> str:
    example = f'as {{"{match[1]}": VALUE}} ' if match[1] else ""
    return f"{example}in the launch configuration's `inputs`, or in VS Code's setting qdebug.inputs"
