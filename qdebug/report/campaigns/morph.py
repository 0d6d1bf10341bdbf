"""The results of `morph`, for a terminal and as JSON."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Sequence

from qdebug.campaigns.morph.cases import Relation
from qdebug.campaigns.morph.results import Campaign, MorphFinding, SkippedPairs
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import counted, listed
from qdebug.report.formats.json_output import Json, diagnostics_json
from qdebug.report.formats.text import cut_short, margined, one_line, paint, titled

_MEANINGS = {
    "agreed": ("ok", "the follow-up ends in the source's state"),
    "divergence": ("error", "it ends in another state"),
    "crash": ("error", "the SDK failed on a valid program"),
    "hang": ("error", "the SDK did not finish"),
    "refused": ("dim", "the SDK said that it does not do this; -v lists why"),
    "undecided": ("undecided", "see above"),
}
_SHOWN_GATES = 8


def morph_json(campaign: Campaign, warnings: Sequence[Diagnostic]) -> Json:
    return {
        "pairs": campaign.pairs,
        "seed": campaign.seed,
        "versions": campaign.versions,
        "statuses": campaign.statuses,
        "applied": campaign.applied,
        "findings": [_finding_json(finding) for finding in campaign.findings],
        "refusals": [_tally_json(tally) for tally in campaign.refusals],
        "undecided": [_tally_json(tally) for tally in campaign.undecided],
        "warnings": diagnostics_json(warnings),
    }


def _finding_json(finding: MorphFinding) -> Json:
    reduction = finding.reduction
    return {
        "kind": reduction.outcome.status,
        "relations": reduction.relations,
        "lane": reduction.lane,
        "reproducer": str(finding.reproducer),
        "message": reduction.outcome.message,
        "variants": reduction.ways,
        "gates": reduction.gates,
        "qubits": reduction.qubits,
        "minimal": reduction.minimal,
        "pairs": finding.pairs,
        "files": finding.files,
    }


def _tally_json(tally: SkippedPairs) -> Json:
    return {"sdk": tally.sdk, "message": tally.message, "count": len(tally.pairs), "pairs": tally.pairs}


def render_morph(campaign: Campaign, verbose: bool) -> str:
    blocks = [_finding(finding) for finding in campaign.findings]
    if verbose:
        blocks += [_tallies("Refused", campaign.refusals), _applied(campaign)]
    blocks += [_tallies("Undecided", campaign.undecided), _totals(campaign)]
    return "\n\n".join(filter(None, blocks))


def _finding(finding: MorphFinding) -> str:
    reduction = finding.reduction
    gates = cut_short(reduction.gates, _SHOWN_GATES)
    relations = [str(Relation(*pair)) for pair in zip(reduction.relations, reduction.ways, strict=True)]
    notes = [
        f"relations: {', '.join(relations) or 'none'}",
        counted(len(finding.pairs), "pair") + (f", from {listed(finding.files, most=3)}" if finding.files else ""),
    ]
    if not reduction.minimal:
        notes.append("the reduction reached its limit, so a smaller program may show this too")
    notes.append(f"next: {shlex.join(['python', str(finding.reproducer)])}")
    message = textwrap.shorten(reduction.outcome.message, 160, placeholder=" …")
    lines = [titled(f"{reduction.outcome.status}[{reduction.lane}]", "error", message)]
    lines += [margined("|", one_line(gate)) for gate in gates]
    return "\n".join(lines + [margined("=", one_line(note)) for note in notes])


def _tallies(title: str, tallies: Sequence[SkippedPairs]) -> str:
    lines = [f"{len(each.pairs):>6,}  {each.sdk:<6}  {one_line(each.message)}" for each in tallies]
    return "\n".join([paint(title, "bold"), *lines]) if lines else ""


def _applied(campaign: Campaign) -> str:
    names = sorted({name for counts in campaign.applied.values() for name in counts})
    lines = [paint(f"{'Applied':<24}" + "".join(f"{sdk:>8}" for sdk in campaign.applied), "bold")]
    for name in names:
        lines.append(f"  {name:<22}" + "".join(f"{counts.get(name, '-'):>8}" for counts in campaign.applied.values()))
    return "\n".join(lines)


def _totals(campaign: Campaign) -> str:
    resumed = f" ({campaign.resumed:,} from the store)" if campaign.resumed else ""
    findings = counted(len(campaign.findings), "finding") if campaign.findings else "no findings"
    lines = [paint(f"{counted(campaign.pairs, 'pair')} with seed {campaign.seed}{resumed}, {findings}", "bold")]
    for status, count in campaign.statuses.items():
        if count:
            style, meaning = _MEANINGS[status]
            lines.append(f"{count:>6,}  {paint(f'{status:<10}', style)}  {meaning}")
    return "\n".join(lines)
