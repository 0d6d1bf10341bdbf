"""Judging the assertions that a function made in its own body, and never checked."""

from __future__ import annotations

from pathlib import Path
from types import CodeType

from qdebug.api.checking import check, with_renderings
from qdebug.checks.results import CheckResult
from qdebug.checks.scripts import check_script
from qdebug.language.source.text import Span
from qdebug.sdks.following.ledger import Ledger
from qdebug.sdks.scripts.inventory import Inventory
from qdebug.sdks.scripts.results import ScriptRun


def check_leftovers(ledger: Ledger, function: CodeType) -> CheckResult:
    """Judges each unchecked assertion in the circuit where it ended up. The result is `ok` if there are none."""
    places = _unchecked_places(ledger, function)
    if not places:
        return CheckResult(function.co_filename)
    inventory, run = Inventory(ledger), ScriptRun(next(iter(places)).source)
    run.missed = [lost for lost in inventory.missed() if lost.span in places]
    for circuit in inventory.circuits("judged"):
        was_checked = circuit.run is not None and circuit.run.kind == "checked"
        listing = circuit.own_listing
        if not was_checked and (listing is None or not places.isdisjoint(listing.places.values())):
            run.circuits.append(circuit)
    result = check_script(run, check)
    result.assertions = [hit for hit in result.assertions if hit.span in places]
    return with_renderings(result)


def _unchecked_places(ledger: Ledger, function: CodeType) -> set[Span]:
    """Where the function made assertions that no check judged.

    Places are compared, and not circuits, since a circuit may have been loaded or exported before it was checked.
    """
    path = Path(function.co_filename).resolve()
    lines = range(function.co_firstlineno, 1 + max(line for _, _, line in function.co_lines() if line))
    elsewhere = {hit.span for result in ledger.checks_of_programs for hit in result.assertions}
    exported = ledger.exported if elsewhere else []
    return {
        place
        for made in ledger.assertions.values()
        if (place := made.place) and place.source.path and place.source.path.resolve() == path
        if place.line in lines and place not in elsewhere and made.home not in exported
    }
