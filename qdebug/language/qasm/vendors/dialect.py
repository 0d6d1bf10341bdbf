"""Which vendor a program is written for, and the rewriting of each vendor's own statements."""

from __future__ import annotations

from qdebug.language.gates.standard_names import QUANTINUUM_LIBRARIES, STANDARD_LIBRARIES
from qdebug.language.program.program import Program, rewrite
from qdebug.language.program.statements import GateDefinition, Include
from qdebug.language.qasm.findings import Findings

# Words without which a text holds none of a vendor's forms. Each vendor's module is imported only then.
_IBM_SIGNS, _PENNYLANE_SIGNS, _BRAKET_SIGNS = ("measure_", "delay_"), ("id ",), ("braket", "measure_ff", "cc_prx")


def read_vendor_forms(program: Program, findings: Findings) -> None:
    """Sets `program.vendor` and changes `program.statements`. Each new statement keeps the span of the old."""
    includes = [each for each in program.statements if type(each) is Include]
    program.vendor = _vendor(program.version, {each.path.rpartition("/")[2] for each in includes})
    texts = [program.source.text, *(each.source.text for each in includes if each.source)]

    def mentions(words: tuple[str, ...]) -> bool:
        """Spares most programs the walk over their statements."""
        return any(word in text for word in words for text in texts)

    if program.vendor == "Quantinuum":
        from qdebug.language.qasm.vendors import quantinuum

        program.statements = rewrite(program.statements, quantinuum.QuantinuumForms(program, findings).plain)
    if mentions(_IBM_SIGNS):
        from qdebug.language.qasm.vendors import ibm

        program.statements = rewrite(program.statements, ibm.IbmForms(program).plain)
    if mentions(_PENNYLANE_SIGNS) and not any(
        type(each) is GateDefinition and each.name == "id" for each in program.statements
    ):
        from qdebug.language.qasm.vendors import pennylane

        program.statements = rewrite(program.statements, pennylane.plain)
    if mentions(_BRAKET_SIGNS):
        from qdebug.language.qasm.vendors import braket

        program.statements = braket.BraketForms(program, findings).plain_statements()


def _vendor(version: int, included: set[str]) -> str | None:
    """Braket's exports include no library. In a file that does, one of Braket's names is more likely a typo."""
    if included.intersection(QUANTINUUM_LIBRARIES):
        return "Quantinuum"
    return "Braket" if version == 3 and included.isdisjoint(STANDARD_LIBRARIES) else None
