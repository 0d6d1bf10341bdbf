"""Foreseeing a bond that will pass its limit, before all the other bonds have grown nearly as large.

Gates between neighbours change only their own bond. So one bond's future needs only the light cone of its gates.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from qdebug.engines.mps.chain import Chain
from qdebug.engines.mps.fusion import FusedBlock
from qdebug.engines.mps.ledger import WorkLedger
from qdebug.language.gates.gate import Gate

# Gates in a row that leave the bond no larger, after which it is taken to have stopped growing.
_PATIENCE = 2
# A bond that grows slowly also shrinks slowly. Once it is half its limit, the gates to come are priced at that size,
# and refused if they pass the limit on work so many times.
_SLOW_GROWTH, _WORK_MARGIN = 1.5, 2


def follow_bond(chain: Chain, site: int, steps: Iterable[FusedBlock | Gate], ledger: WorkLedger) -> None:
    """Raises what running `steps` would, if the bond after `site` shows it. Changes neither chain nor ledger."""
    chain, ledger = chain.copy(), replace(ledger)
    waiting: list[tuple[int, FusedBlock]] = []
    largest, stalled = chain.tensors[site].shape[2], 0
    blocks = list(_between_neighbours(chain, steps))
    pairs_left = sum(len(block.qubits) > 1 for _, block in blocks)
    for first, block in blocks:
        waiting.append((first, block))
        pairs_left -= len(block.qubits) > 1
        if first == site and len(block.qubits) == 2:
            waiting = _run_cone_of_last(chain, waiting, ledger)
            bond = chain.tensors[site].shape[2]
            if largest < ledger.max_bond // 2 <= bond < _SLOW_GROWTH * largest:
                ledger.check_work(pairs_left * ledger.max_bond**3 // _WORK_MARGIN)
            largest, stalled = max(largest, bond), 0 if bond > largest else stalled + 1
            if stalled == _PATIENCE:
                return


def _between_neighbours(chain: Chain, steps: Iterable[FusedBlock | Gate]) -> Iterator[tuple[int, FusedBlock]]:
    """The chain's blocks, each with its first site, until one would move its qubits or bring in others."""
    sites = {qubit: place for place, qubit in enumerate(chain.qubits)}
    for step in steps:
        if places := sorted(sites[qubit] for qubit in step.qubits if qubit in sites):
            if not isinstance(step, FusedBlock) or places != list(range(places[0], places[0] + len(step.qubits))):
                return
            yield places[0], step


def _run_cone_of_last(
    chain: Chain, blocks: list[tuple[int, FusedBlock]], ledger: WorkLedger
) -> list[tuple[int, FusedBlock]]:
    """Each block comes with its first site. Returns those that are outside the cone."""
    needed = set(blocks[-1][1].qubits)
    cone, rest = [], []
    for first, block in reversed(blocks):
        if needed.isdisjoint(block.qubits):
            rest.append((first, block))
        else:
            needed.update(block.qubits)
            cone.append((first, block))
    for first, block in reversed(cone):
        width = len(block.qubits)
        matrix = block.ordered(chain.qubits[first : first + width])
        chain.transform(first, width, matrix, ledger, leftwards=chain.centre >= first + width - 1)
    return rest[::-1]
