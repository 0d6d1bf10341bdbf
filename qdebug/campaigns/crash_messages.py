"""Takes what belongs to a single program out of an SDK's error message, so that crashes with one cause look alike."""

from __future__ import annotations

import re

_MAX_LENGTH = 300
_PARTICULARS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\n|\s+", " "),
        (r"(?<!\w)(['\"])[^'\"]*\1(?!\w)", "'…'"),
        # Stripping the quotes from a message's ends can leave half a pair.
        (r"^[\w.$]+'(?!\w)|(?<!\w)'[\w.$]+$", "'…'"),
        (r"\{[^{}]*\}", "{…}"),
        (r"\[(?!Errno)(?:[^\[\]]|\[[^\[\]]*\])*\]", "[…]"),
        (r"(?<=[\w ])\((?:[^()]|\([^()]*\))*\)", "(…)"),
        (r"\b0x[0-9a-fA-F]+", "ADDRESS"),
        (r"(?<![\w:/])(?:/[\w.@+-]+){2,}", "PATH"),
        (r"\b([A-Za-z]+_)[0-9a-f]{6,}\b", r"\1ID"),
        (r"(?<![A-Za-z\d])(?<!QASM )-?\d+(?:\.\d+)*(?:e[-+]?\d+)?", "N"),
        (r"\bN(?: N)+\b", "N"),
    )
]


def normalise(message: str) -> str:
    """Names in quotes, collections, arguments, addresses, paths and numbers become placeholders."""
    # Qiskit wraps its messages in quotes, which QCross strips and MorphQ keeps.
    message = message.strip("'\"")
    for pattern, replacement in _PARTICULARS:
        message = pattern.sub(replacement, message)
    return " ".join(message.split())[:_MAX_LENGTH] or "(no message)"
