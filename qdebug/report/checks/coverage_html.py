"""Coverage as one self-contained page of annotated source."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from qdebug.checks.coverage.model import Coverage, FileCoverage, GateCoverage, Ratio
from qdebug.language.source.prose import rounded
from qdebug.report.checks.coverage import branches_by_line, misses
from qdebug.report.formats.text import printable

_STYLE = """
:root { color-scheme: light dark; --hit: #1a9850; --part: #d98e04; --miss: #d73027; --rule: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.05rem; margin-top: 2.2rem; }
table { border-collapse: collapse; }
.summary th, .summary td { text-align: left; padding: .3rem 1.6rem .3rem 0; border-bottom: 1px solid var(--rule); }
.source { width: 100%; font: 13px/1.6 ui-monospace, monospace; border: 1px solid var(--rule); }
.source td { vertical-align: top; padding: 0 .6rem; }
.number { text-align: right; opacity: .6; user-select: none; width: 1%;
  border-left: 4px solid var(--tone, transparent); }
.code { white-space: pre-wrap; overflow-wrap: anywhere; tab-size: 4; }
.hit { --tone: var(--hit); } .part { --tone: var(--part); } .miss { --tone: var(--miss); }
tr.part, tr.miss { background: color-mix(in srgb, var(--tone) 13%, transparent); }
.branch { display: inline-block; margin: 1px 0 1px .3rem; padding: 0 .45rem; border-radius: .6rem; font-size: 11px;
  border: 1px solid var(--tone); background: color-mix(in srgb, var(--tone) 15%, transparent); }
.branches { text-align: right; } .why { font: italic 13px/1.6 system-ui, sans-serif; } small { opacity: .7; }
.legend td { padding: .1rem .6rem; } .legend { margin-bottom: 1.2rem; font-size: 13px; }
"""
_LEGEND = """<table class="legend" aria-label="Legend">
<tr class="hit"><td class="number"><td>The line ran, and took all its branches
<td><span class="branch hit">✓ cx acts: 0.5</span> this branch was taken
<tr class="part"><td class="number"><td>The line ran, but missed a branch
<td><span class="branch miss">✗ cx held back by a: 0</span> this branch was missed
<tr class="miss"><td class="number"><td>The line never ran<td>
</table>"""


def render_coverage_html(coverage: Coverage) -> str:
    files = list(coverage.files.values())
    rows = [_summary(f'<a href="#file-{k}">{_text(file.source.name)}</a>', file) for k, file in enumerate(files)]
    rows += [_summary("total", coverage)] if len(files) > 1 else []
    sampled = "" if coverage.exact else " Some measurement paths were only sampled, so these are lower bounds."
    page = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f"<title>qdebug coverage</title><style>{_STYLE}</style>",
        f"<h1>Gate branch coverage: {coverage.gate_branches}</h1>",
        "<p>A controlled gate has a branch for each control that can hold it back, and one in which it acts. Each "
        f"badge gives a branch's highest probability in any run.{sampled}</p>",
        _LEGEND,
        '<table class="summary"><tr><th>File<th>Gate branches<th>Lines<th>Classical branches',
        *rows,
        "</table>",
    ]
    for k, file in enumerate(files):
        page += [f'<h2 id="file-{k}">{_text(file.source.name)}</h2><table class="source">', *_listing(file), "</table>"]
    return "\n".join([*page, "</html>"])


def _text(text: str) -> str:
    return escape(printable(text))


def _summary(name: str, part: Coverage | FileCoverage) -> str:
    def cell(ratio: Ratio) -> str:
        return f"<td>{ratio} <small>{ratio.covered:,} of {ratio.total:,}</small>" if ratio.total else "<td>-"

    return f"<tr><td>{name}" + "".join(map(cell, (part.gate_branches, part.line_ratio, part.classical_branches)))


def _listing(file: FileCoverage) -> Iterator[str]:
    branches, badges, reasons = branches_by_line(file), dict[int, str](), dict[int, str]()
    for gate in file.gates.values():
        badges[gate.span.line] = badges.get(gate.span.line, "") + _badges(gate)
    for span, sentence in misses(file):
        line = span.line
        reasons[line] = reasons.get(line, "") + f'<div class="why">{_text(sentence.replace("`", ""))}</div>'
    for line in range(1, file.source.line_of(len(file.source.text.rstrip())) + 1):
        complete = all(map(all, branches.get(line, ())))
        tone = "miss" if file.lines.get(line) == 0 else "part" if not complete else "hit" if line in file.lines else ""
        code = f'<td class="code">{_text(file.source.line_text(line))}{reasons.get(line, "")}'
        yield f'<tr class="{tone}"><td class="number">{line}{code}<td class="branches">{badges.get(line, "")}'


def _badges(gate: GateCoverage) -> str:
    labels = [*(f"{gate.name} held back by {control}" for control in gate.controls), f"{gate.name} acts"]
    badges = []
    for label, probability, exercised in zip(labels, gate.branches, gate.exercised, strict=False):
        tone, mark = ("hit", "✓") if exercised else ("miss", "✗")
        badges.append(f'<span class="branch {tone}">{mark} {_text(label)}: {rounded(probability, 3)}</span>')
    return "".join(badges)
