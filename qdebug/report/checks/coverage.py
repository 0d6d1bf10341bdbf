"""Coverage for the console, as JSON, and in the two formats that coverage services read."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from qdebug.checks.coverage.model import Coverage, DecisionCoverage, FileCoverage, GateCoverage, Ratio
from qdebug.checks.coverage.suggest import Suggestion
from qdebug.language.source.prose import counted, line_ranges, listed, rounded
from qdebug.language.source.text import Span
from qdebug.report.formats.ci_files import portable_path, xml_document, xml_text
from qdebug.report.formats.json_output import Json, tidy
from qdebug.report.formats.text import paint, printable, table
from qdebug.version import __version__

_SHOWN_MISSES = 40


def misses(file: FileCoverage) -> list[tuple[Span, str]]:
    """A sentence for each missed branch, with its statement."""
    sites: list[GateCoverage | DecisionCoverage] = [*file.gates.values(), *file.decisions.values()]
    ran = (site for site in sites if not file.lines or file.lines.get(site.span.line))
    return sorted(((site.span, miss) for site in ran for miss in site.missed()), key=lambda item: item[0].start)


def render_coverage(coverage: Coverage, verbose: bool = False) -> str:
    """The missed branches and a table of totals. `verbose` lists every miss, and every gate's probabilities."""
    lines: list[str] = []
    caveat = "" if coverage.exact else " on the paths followed"
    for file in coverage.files.values():
        name, found = printable(file.source.name), misses(file)
        shown = found if verbose else found[:_SHOWN_MISSES]
        shared = {line for line, statements in branches_by_line(file).items() if statements[1:]}
        for span, sentence in shown:
            column = f"{span.column}:" if span.line in shared else ""
            lines.append(f"{paint(f'{name}:{span.line}:{column}', 'bold')} {printable(sentence)}{caveat}")
        if len(shown) < len(found):
            lines.append(f"{name}: {len(found) - len(shown):,} more missed branches; -v lists them")
        if never := sorted(line for line, count in file.lines.items() if not count):
            verb = "lines {} never run" if never[1:] else "line {} never runs"
            lines.append(f"{paint(f'{name}:', 'bold')} {verb.format(listed(line_ranges(never), most=30))}{caveat}")
        for gate in file.gates.values() if verbose else ():
            *held, acts = (rounded(probability, 5) for probability in gate.branches)
            causes = ", ".join(f"by {control} {odds}" for control, odds in zip(gate.controls, held, strict=True))
            lines.append(
                paint(printable(f"{name}:{gate.span.line}: `{gate.name}` acts {acts}; held back {causes}"), "dim")
            )
    if not coverage.exact:
        lines.append("Some measurement paths were only sampled, so these are lower bounds; see --max-paths.")
    if lines:
        lines.append("")
    return "\n".join([*lines, _table(coverage)])


def _table(coverage: Coverage) -> str:
    parts: list[tuple[str, FileCoverage | Coverage]] = [(printable(f.source.name), f) for f in coverage.files.values()]
    parts += [("total", coverage)] if len(parts) > 1 else []
    rows = [[name, *map(_cell, (part.gate_branches, part.line_ratio, part.classical_branches))] for name, part in parts]
    return table(["", "gate branches", "lines", "classical branches"], rows, gap=3)


def _cell(ratio: Ratio) -> str:
    return f"{ratio} ({ratio.covered:,} of {ratio.total:,})" if ratio.total else "-"


def render_suggestions(suggestions: Sequence[Suggestion], coverage: Coverage) -> str:
    lines = []
    for each in suggestions:
        where = each.path + (f", {each.test}" if each.test else "")
        gain = f"exercises {counted(each.gained, 'more branch', 'more branches')}, for {each.gbc} in all"
        lines.append(f"{paint('suggestion', 'ok')}: {printable(where)}: this input {gain}")
        lines += [printable(f"  after line {line}: {statements}") for line, statements in each.insertions]
    reached = suggestions[-1].gbc if suggestions else coverage.gate_branches
    if left := reached.total - reached.covered:
        lines.append(f"No input that was tried exercises the other {counted(left, 'gate branch', 'gate branches')}.")
    return "\n".join(lines) or "Every gate branch is exercised; there is nothing to suggest."


def coverage_json(coverage: Coverage) -> Json:
    files = coverage.files.values()
    return {
        "gbc": coverage.gate_branches.percent,
        "line_coverage": coverage.line_ratio.percent,
        "branch_coverage": coverage.classical_branches.percent,
        "exact": coverage.exact,
        "gates": [
            {
                "path": file.source.name,
                "line": gate.span.line,
                "column": gate.span.column,
                "name": gate.name,
                "controls": gate.controls,
                "branches": list(map(tidy, gate.branches)),
                "missed": gate.missed(),
                "if_missed": [gate.why_missed(branch) for branch in range(len(gate.branches))],
            }
            for file in files
            for gate in file.gates.values()
        ],
        "decisions": [
            {
                "path": file.source.name,
                "line": each.span.line,
                "taken": each.taken,
                "missed": each.missed(),
                "if_missed": each.misses,
            }
            for file in files
            for each in file.decisions.values()
        ],
        "files": [
            {
                "path": file.source.name,
                "gbc": file.gate_branches.percent,
                "lines": {str(line): count for line, count in sorted(file.lines.items())},
            }
            for file in files
        ],
    }


def suggestion_json(suggestion: Suggestion) -> Json:
    return {
        "path": suggestion.path,
        "test": suggestion.test,
        "insertions": [{"after_line": line, "statements": text} for line, text in suggestion.insertions],
        "gbc": suggestion.gbc.percent,
        "source": suggestion.source,
    }


def branches_by_line(file: FileCoverage) -> dict[int, list[list[bool]]]:
    """Gate and classical branches alike, a list for each statement."""
    found: dict[int, list[list[bool]]] = {}
    for gate in file.gates.values():
        found.setdefault(gate.span.line, []).append(gate.exercised)
    for decision in file.decisions.values():
        found.setdefault(decision.span.line, []).append(decision.exercised)
    return dict(sorted(found.items()))


def _counts(file: FileCoverage) -> dict[int, int]:
    """Counts from a device tell only of the lines with probes."""
    return dict(sorted(file.lines.items())) or {n: int(any(map(any, b))) for n, b in branches_by_line(file).items()}


def render_lcov(coverage: Coverage) -> str:
    lines = []
    for file in coverage.files.values():
        counts, branches = _counts(file), file.gate_branches + file.classical_branches
        lines += ["TN:", "SF:" + " ".join(str(portable_path(file.source.name)).splitlines())]
        for line, blocks in branches_by_line(file).items():
            for block, flags in enumerate(blocks):
                lines += [f"BRDA:{line},{block},{k},{int(flag) if any(flags) else '-'}" for k, flag in enumerate(flags)]
        lines += [f"BRF:{branches.total}", f"BRH:{branches.covered}", *(f"DA:{n},{hits}" for n, hits in counts.items())]
        lines += [f"LF:{len(counts)}", f"LH:{sum(map(bool, counts.values()))}", "end_of_record"]
    return "\n".join(lines)


def render_cobertura(coverage: Coverage) -> str:
    lines, branches = coverage.line_ratio, coverage.gate_branches + coverage.classical_branches
    totals = {"lines-covered": lines.covered, "lines-valid": lines.total, "timestamp": int(time.time() * 1000)}
    totals |= {"branches-covered": branches.covered, "branches-valid": branches.total}
    root = ElementTree.Element(
        "coverage", _rates(coverage) | {k: str(n) for k, n in totals.items()}, version=__version__
    )
    ElementTree.SubElement(ElementTree.SubElement(root, "sources"), "source").text = xml_text(str(Path.cwd()))
    package = ElementTree.SubElement(ElementTree.SubElement(root, "packages"), "package", _rates(coverage), name=".")
    classes = ElementTree.SubElement(package, "classes")
    for file in coverage.files.values():
        name, by_line = xml_text(str(portable_path(file.source.name))), branches_by_line(file)
        element = ElementTree.SubElement(classes, "class", _rates(file), name=name, filename=name)
        ElementTree.SubElement(element, "methods")
        listing = ElementTree.SubElement(element, "lines")
        for number, hits in _counts(file).items():
            line = ElementTree.SubElement(listing, "line", number=str(number), hits=str(hits), branch="false")
            if (ratio := Ratio.of(flag for flags in by_line.get(number, ()) for flag in flags)).total:
                line.set("branch", "true")
                line.set("condition-coverage", f"{int(ratio.percent)}% ({ratio.covered}/{ratio.total})")
    return xml_document(root)


def _rates(part: Coverage | FileCoverage) -> dict[str, str]:
    lines, branches = part.line_ratio, part.gate_branches + part.classical_branches
    return {
        "line-rate": f"{lines.percent / 100:.6g}",
        "branch-rate": f"{branches.percent / 100:.6g}",
        "complexity": "0",
    }
