"""Programs with faults marked in them: «what is right¦what was written»."""

import re

_FAULT = re.compile(r"«(.*?)¦(.*?)»", re.DOTALL)
V2 = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
V3 = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def working(marked):
    return _FAULT.sub(r"\1", marked)


def broken(marked):
    return _FAULT.sub(r"\2", marked)


def statements(text):
    """Without their order and spacing, so that equivalent places compare equal."""
    return sorted(filter(None, re.split(r"[;{}]", re.sub(r"\s", "", text))))
