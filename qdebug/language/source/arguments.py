"""Messages name the command line's flags. This names the arguments that take their place in Python."""

from __future__ import annotations

import re
from dataclasses import replace

from qdebug.language.source.diagnostics import Diagnostic

# Text in backquotes is the user's, and stays.
_FLAG = re.compile(
    r"`[^`]*`|--(?P<switch>unitary|same-layout|any-layout)"
    r"|--(?P<flag>input|engine|max-[a-z-]+)(?: (?P<input>\w+)=VALUE| (?P<engine>dense|auto))?"
)


def reworded(diagnostic: Diagnostic) -> Diagnostic:
    advice = in_python(diagnostic.help) if diagnostic.help else None
    return replace(diagnostic, message=in_python(diagnostic.message), help=advice)


def in_python(text: str) -> str:
    return _FLAG.sub(_argument, text)


def _argument(match: re.Match[str]) -> str:
    if switch := match["switch"]:
        return f"`{switch.replace('-', '_')}=True`"
    flag = match["flag"]
    if not flag:
        return match[0]
    if flag == "input":
        return f'`inputs={{"{match["input"]}": …}}`' if match["input"] else "`inputs=…`"
    if flag == "engine":
        return f'`engine="{match["engine"]}"`' if match["engine"] else "`engine=…`"
    return f"`limits=qdebug.Limits({flag.replace('-', '_')}=…)`"
