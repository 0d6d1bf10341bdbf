"""A recording as HTML that holds its own script and data, so that it needs no kernel and no network."""

from __future__ import annotations

import os
from html import escape
from importlib.resources import files
from pathlib import Path

from qdebug.language.source.files import write_atomically
from qdebug.language.source.prose import counted
from qdebug.report.stepper.recording import StepRecording

# The script defines this element. Its number is the recording's format, since one notebook may hold outputs of several.
_ELEMENT = "qdebug-stepper-1"


class Stepper:
    """What `qdebug.debug` returns. A notebook shows it, and `save` writes it as a page of its own."""

    def __init__(self, recording: StepRecording) -> None:
        self._recording = recording

    def __repr__(self) -> str:
        recording = self._recording
        problems = [
            f"{step['snapshot']['place']['source']['name']}:{step['snapshot']['place']['line']}: {step['problem']}"
            for step in recording.steps
            if step["problem"]
        ]
        heading = f"A stepper with {counted(len(recording.steps), 'step')}, for a browser or a trusted notebook."
        return "\n".join([heading, *recording.notes, *problems[:1]])

    def _repr_html_(self) -> str:
        """Where scripts do not run, the element's own text shows instead."""
        steps = escape(self._recording.as_json(), quote=False).replace("'", "&#39;")
        script = files(__package__).joinpath("stepper.js").read_text(encoding="utf-8")
        element = f"<{_ELEMENT} data-recording='{steps}'><pre>{escape(repr(self))}</pre></{_ELEMENT}>"
        return f"<div>{element}<script>{script}</script></div>"

    def save(self, path: str | os.PathLike[str]) -> None:
        page = f'<!doctype html>\n<meta charset="utf-8">\n<title>qdebug</title>\n{self._repr_html_()}\n'
        write_atomically(Path(path), page.encode())
