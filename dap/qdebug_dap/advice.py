"""What the settings are called in a launch configuration."""

from __future__ import annotations

import re

from qdebug.language.source.advice import SettingNames


def limit_key(name: str) -> str:
    """`max-memory` and `max_memory` are `maxMemory` among a launch's `limits`."""
    first, *rest = re.split("[-_]", name)
    return first + "".join(word.title() for word in rest)


def _launch_argument(flag: str, example: str | None) -> str | None:
    if flag == "input":
        value = f'{{"{example}": VALUE}} in ' if example else ""
        return f"{value}the launch configuration's `inputs`, or in VS Code's setting qdebug.inputs"
    if flag == "engine" and example:
        return f'`"engine": "{example}"` in the launch configuration'
    if flag in ("engine", "noise"):
        return f"the launch configuration's `{flag}`"
    return f"`{limit_key(flag)}` in the launch configuration's `limits`" if flag.startswith("max-") else None


IN_A_LAUNCH = SettingNames(_launch_argument)
