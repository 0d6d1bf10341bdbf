"""What came of following a circuit through a compiler's passes, for people and as JSON."""

from __future__ import annotations

from dataclasses import asdict

from qdebug.comparison.passes import PassComparison, Reproducer
from qdebug.language.source.prose import counted
from qdebug.report.compare_json import comparison_json
from qdebug.report.compare_text import render_finding, section
from qdebug.report.json_output import Json
from qdebug.report.snippets import paint, plain, printable
from qdebug.report.tables import aligned

_STYLES = {"agree": "ok", "diverged": "error", "undecided": "undecided"}
_SHOWN_GATES = 24


def render_passes(result: PassComparison, path: str | None = None) -> str:
    """`path` is where the reproducer was written."""
    blocks = []
    if result.comparison is not None and not result.ok:
        headline = f"the pass {result.culprit} changes what the circuit does" if result.culprit else None
        if result.comparison.diverged or not result.culprit:
            blocks.append(render_finding(result.comparison, headline))
        else:
            blocks.append(paint("error[diverged]", "error") + paint(f": {printable(headline or '')}", "bold"))
    if result.reproducer:
        blocks.append(_reproducer(result.reproducer, path))
    elif result.culprit:
        blocks.append("  Run alone, the pass does not do that again, so there is no smaller circuit to show.")
    changing = [(number, each) for number, each in enumerate(result.passes, 1) if each.status != "unchanged"]
    rows = [
        [str(number), printable(each.name), paint(each.status, _STYLES[each.status]), printable(each.reason)]
        for number, each in changing
    ]
    summary = f"{counted(len(result.passes), 'pass', 'passes')} followed, of which {len(changing)} changed the circuit"
    if result.holds_for:
        summary += f"; it does the same {'from |0…0>' if result.holds_for == 'zero' else 'for every input'}"
        if result.comparison is not None and result.comparison.parameters:
            summary += f", at {counted(len(result.comparison.parameters), 'set')} of random values"
    return "\n\n".join([*filter(None, blocks), "\n".join([*aligned(rows), summary])])


def plain_passes(result: PassComparison) -> str:
    return plain(render_passes(result))


def _reproducer(found: Reproducer, path: str | None) -> str:
    parts = []
    for title, gates in (("Run alone on this circuit", found.before), ("it gives", found.after)):
        lines = [f"{gate};" for gate in gates[:_SHOWN_GATES]] or ["no gates"]
        if len(gates) > _SHOWN_GATES:
            lines.append(f"… and {len(gates) - _SHOWN_GATES:,} more")
        parts.append(section(f"{title}:", lines))
    if path:
        parts.append(f"  reproducer: {printable(path)}")
    return "\n".join(parts)


def passes_json(result: PassComparison, path: str | None) -> Json:
    found = result.reproducer
    return {
        "culprit": result.culprit,
        "holds_for": result.holds_for,
        "passes": [asdict(each) for each in result.passes],
        "comparison": None if result.comparison is None else comparison_json(result.comparison, {}),
        "reproducer": found and {"before": found.before, "after": found.after, "source": found.source, "path": path},
        "errors": [],
        "warnings": [],
    }
