"""The state as independent chains, which gates join and which fall apart again where a bond shrinks to 1."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice, pairwise

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.blocks import GateBlock, gather, is_swap
from qdebug.engines.mps.chain import Chain, MeteredLinalg, Tensor
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import matrix_on, reordered
from qdebug.language.gates.matrices import ID, Matrix

_BITS = ID[0].reshape(1, 2, 1), ID[1].reshape(1, 2, 1)
_PROJECTORS = tuple(np.diag(row).reshape(1, 2, 2, 1) for row in ID)
# A gate on more qubits than this leaves its controls where they are.
_WIDEST_GATHERED = 3
_ROUNDING = 1e-15
_ARRAY_OVERHEAD = 128
# The first bond to reach this size is followed ahead, to see whether it will pass the limit.
_WATCHED_BOND = 24

# Gates in a row that leave the bond no larger, after which it is taken to have stopped growing.
_PATIENCE = 2
# A bond that grows slowly also shrinks slowly. Once it is half its limit, the gates to come are priced at that size,
# and refused if they pass the limit on work so many times.
_SLOW_GROWTH, _WORK_MARGIN = 1.5, 2

_Sites = NDArray[np.intp]


class ChainProduct:
    """A product of chains. Copies share each chain until one of them changes it."""

    def __init__(self, linalg: MeteredLinalg) -> None:
        self.linalg = linalg
        self._chains: dict[int, Chain] = {}
        self._owner = object()
        self._allowance = 0

    def copy(self) -> ChainProduct:
        twin = ChainProduct(replace(self.linalg))
        twin._chains, twin._allowance, self._owner = self._chains.copy(), self._allowance, object()
        return twin

    def chains(self) -> Iterable[Chain]:
        return dict.fromkeys(self._chains.values())

    def chain(self, qubit: int) -> Chain:
        return self._chains.get(qubit) or Chain([qubit], [_BITS[0]])

    @property
    def memory(self) -> int:
        arrays = sum(tensor.nbytes for chain in self.chains() for tensor in chain.tensors)
        return arrays + _ARRAY_OVERHEAD * len(self._chains)

    def adopt(self, chain: Chain) -> None:
        """Makes a chain that nobody else holds part of the state."""
        chain.owner = self._owner
        self._chains.update(dict.fromkeys(chain.qubits, chain))

    def _own(self, qubit: int) -> Chain:
        chain = self.chain(qubit)
        if chain.owner is not self._owner:
            self.adopt(chain := chain.copy())
        return chain

    def settle(self, chain: Chain, first: int, last: int) -> None:
        """Follows a change to a range of sites."""
        # Adding up all tensors takes long, so it waits until a fair part of the room may have been used.
        self._allowance -= sum(tensor.nbytes + _ARRAY_OVERHEAD for tensor in chain.tensors[first : last + 1])
        if self._allowance < 0:
            self.linalg.held = self.memory
            self.linalg.reserve(0)
            self._allowance = (self.linalg.context.limits.max_memory - self.linalg.held) // 8
        pieces = chain.pieces(first, last)
        if len(pieces) > 1:
            largest = max(pieces, key=lambda piece: len(piece.qubits))
            chain.qubits, chain.tensors, chain.centre = largest.qubits, largest.tensors, largest.centre
            for piece in pieces:
                if piece is not largest:
                    self.adopt(piece)

    def project(self, qubit: int, outcome: int) -> None:
        chain = self._own(qubit)
        if len(chain.qubits) > 1:
            changed = chain.remove(chain.site(qubit), outcome, self.linalg)
            self.adopt(Chain([qubit], [_BITS[outcome]]))
            self.settle(chain, *changed)
            return
        amplitude = complex(chain.tensors[0][0, outcome, 0])
        if amplitude == 0:
            raise ValueError(f"qubit {qubit} cannot read {outcome}")
        self.linalg.magnify(abs(amplitude))
        chain.tensors[0] = _BITS[outcome] * (amplitude / abs(amplitude))

    def apply(self, gates: Sequence[Gate]) -> None:
        partners = _Partners(gates)
        has_looked_ahead = False
        for done, block in enumerate(gather(gates, _runs_apart), 1):
            if block.matrix is None:
                self._apply_gate(gates[block.gates[0]], partners)
            else:
                self._apply_block(block, partners)
                if not has_looked_ahead and len(block.wires) == 2:
                    has_looked_ahead = self._look_ahead(block, gates, done)
            self.linalg.context.advance(len(block.gates))

    def _apply_gate(self, given: Gate, partners: _Partners) -> None:
        if is_swap(given):
            self._exchange(*given.targets)
        elif (gate := self._without_known_controls(given)) is None:
            return
        elif not gate.controls or len(gate.qubits) <= _WIDEST_GATHERED:
            self._apply_block(GateBlock(gate.qubits, [], matrix_on(gate, gate.qubits)), partners)
        else:
            self._apply_controlled(gate, partners)

    def _look_ahead(self, block: GateBlock, gates: Sequence[Gate], done: int) -> bool:
        """Whether the bond that a block has just changed is large enough to follow through the steps after `done`."""
        chain = self.chain(block.wires[0])
        if chain is not self.chain(block.wires[1]):
            return False
        site = min(map(chain.site, block.wires))
        if chain.tensors[site].shape[2] < _WATCHED_BOND:
            return False
        # Near an end of the chain, a bond has no room to grow.
        room = min(self.linalg.max_bond.bit_length() + 1, (len(chain.qubits) - 2) // 2)
        site = min(max(site, room), len(chain.qubits) - 2 - room)
        _follow_bond(chain, site, islice(gather(gates, _runs_apart), done, None), self.linalg)
        return True

    def known_bit(self, qubit: int) -> int | None:
        chain = self._chains.get(qubit)
        if chain is None:
            return 0
        if len(chain.qubits) > 1:
            return None
        zero, one = chain.tensors[0].ravel().tolist()
        return 0 if abs(one) <= _ROUNDING else 1 if abs(zero) <= _ROUNDING else None

    def _without_known_controls(self, gate: Gate) -> Gate | None:
        """The gate without the controls that are known to hold, or None if one is known not to."""
        controls = []
        for qubit, needed in gate.condition.items():
            bit = self.known_bit(qubit)
            if bit is None:
                controls.append(qubit)
            elif bit != needed:
                return None
        return Gate(gate.unitary, gate.targets, tuple(controls), tuple(set(gate.negated).intersection(controls)))

    def _exchange(self, first: int, second: int) -> None:
        one, other = self._own(first), self._own(second)
        here, there = one.site(first), other.site(second)
        one.qubits[here], other.qubits[there] = second, first
        self._chains[first], self._chains[second] = other, one

    def _apply_single(self, qubit: int, matrix: Matrix) -> None:
        chain = self._own(qubit)
        site = chain.site(qubit)
        chain.tensors[site] = matrix @ chain.tensors[site]

    def _apply_block(self, block: GateBlock, partners: _Partners) -> None:
        assert block.matrix is not None
        if len(block.wires) == 1:
            self._apply_single(block.wires[0], block.matrix)
        elif len(block.wires) > 2 or not self._apply_beside_bit(block):
            chain = self._join(block.wires, partners)
            first, lowest, highest = self._gather(chain, block.wires)
            _transform(chain, first, block, self.linalg)
            self.settle(chain, lowest, highest)

    def _apply_beside_bit(self, block: GateBlock) -> bool:
        """Runs a block on two qubits as a gate on one, if the other is a known bit before and after."""
        for qubit, other in (block.wires, block.wires[::-1]):
            if (bit := self.known_bit(qubit)) is not None:
                images = block.matrix_on((other, qubit)).reshape(2, 2, 2, 2)[:, :, bit]
                for after in (bit, 1 - bit):
                    if not np.count_nonzero(images[1 - after]):
                        self._apply_single(other, images[after])
                        if after != bit:
                            self._apply_single(qubit, ID[::-1])
                        return True
        return False

    def _apply_controlled(self, gate: Gate, partners: _Partners) -> None:
        """Runs it as 1 + P ⊗ (U - 1), where P projects on the controls' values. That is a bond of 2 at any distance."""
        chain = self._join(gate.qubits, partners)
        first, lowest, highest = self._gather(chain, gate.targets)
        targets = chain.qubits[first : first + len(gate.targets)]
        change = reordered(gate.unitary.matrix, gate.targets, targets[::-1]) - np.eye(1 << len(targets))
        factors = dict(enumerate(self._operator_tensors(change, len(targets)), first))
        factors |= {chain.site(qubit): _PROJECTORS[value] for qubit, value in gate.condition.items()}
        chain.add_product(factors, self.linalg)
        self.settle(chain, min(lowest, *factors), max(highest, *factors))

    def _operator_tensors(self, matrix: Matrix, width: int) -> list[Tensor]:
        axes = [axis for place in range(width) for axis in (place, place + width)]
        rest = matrix.reshape((2,) * 2 * width).transpose(axes).reshape(1, -1)
        tensors = []
        for _ in range(width - 1):
            columns, rest = self.linalg.factorise(rest.reshape(4 * len(rest), -1))
            tensors.append(columns.reshape(-1, 2, 2, len(rest)))
        return [*tensors, rest.reshape(-1, 2, 2, 1)]

    def _join(self, qubits: Sequence[int], partners: _Partners) -> Chain:
        """The one chain that holds all these qubits from now on."""
        # Among chains of one length, a qubit with many partners is the one that should travel, so it is no host.
        partner = max(qubits, key=lambda qubit: (len(self.chain(qubit).qubits), -len(partners.of[qubit])))
        host = self._own(partner)
        for qubit in qubits:
            guest = self.chain(qubit)
            if guest is host:
                continue
            if len(guest.qubits) == 1:
                _insert(host, guest, partner)
                self._chains[qubit] = host
            else:
                joined = _joined(host, guest, (partner, qubit), partners, self.linalg)
                host.qubits, host.tensors, host.centre = joined.qubits, joined.tensors, joined.centre
                self._chains.update(dict.fromkeys(guest.qubits, host))
            partner = qubit
        return host

    def _gather(self, chain: Chain, qubits: Sequence[int]) -> tuple[int, int, int]:
        """Makes qubits adjacent. Returns their first site, and the range of sites that it took."""
        sites = sorted(map(chain.site, qubits))
        # Of two qubits, the one that was used last travels: it is the likelier to go on to further partners.
        middle = sites[(len(sites) - 1) // 2 : len(sites) // 2 + 1]
        anchor = sites.index(max(middle, key=lambda site: abs(site - chain.centre)))
        return chain.gather(sites, anchor, self.linalg), sites[0], sites[-1]


def _runs_apart(gate: Gate) -> bool:
    """A swap only renames sites, and a wide gate may lose controls that are known bits, so neither joins a block."""
    return len(gate.qubits) > 2 or is_swap(gate)


def _transform(chain: Chain, first: int, block: GateBlock, linalg: MeteredLinalg) -> None:
    """Runs a block whose qubits are adjacent, from the site `first` on."""
    width = len(block.wires)
    matrix = block.matrix_on(chain.qubits[first : first + width][::-1])
    chain.transform(first, width, matrix, linalg, leftwards=chain.centre >= first + width - 1)


def _follow_bond(chain: Chain, site: int, steps: Iterable[GateBlock], linalg: MeteredLinalg) -> None:
    """Foresees that the bond after `site` will pass its limit, and raises before all others have grown nearly as large.

    Gates between neighbours change only their own bond, so its future needs only their light cone. This runs on copies.
    """
    chain, linalg = chain.copy(), replace(linalg)
    waiting: list[tuple[int, GateBlock]] = []
    largest, stalled = chain.tensors[site].shape[2], 0
    blocks = list(_between_neighbours(chain, steps))
    pairs_left = sum(len(block.wires) > 1 for _, block in blocks)
    for first, block in blocks:
        waiting.append((first, block))
        pairs_left -= len(block.wires) > 1
        if first == site and len(block.wires) == 2:
            waiting = _run_cone_of_last(chain, waiting, linalg)
            bond = chain.tensors[site].shape[2]
            if largest < linalg.max_bond // 2 <= bond < _SLOW_GROWTH * largest:
                linalg.check_work(pairs_left * linalg.max_bond**3 // _WORK_MARGIN)
            largest, stalled = max(largest, bond), 0 if bond > largest else stalled + 1
            if stalled == _PATIENCE:
                return


def _between_neighbours(chain: Chain, steps: Iterable[GateBlock]) -> Iterator[tuple[int, GateBlock]]:
    """The chain's blocks, each with its first site, until one would move its qubits or bring in others."""
    sites = {qubit: place for place, qubit in enumerate(chain.qubits)}
    for step in steps:
        if places := sorted(sites[qubit] for qubit in step.wires if qubit in sites):
            if step.matrix is None or places != list(range(places[0], places[0] + len(step.wires))):
                return
            yield places[0], step


def _run_cone_of_last(
    chain: Chain, blocks: list[tuple[int, GateBlock]], linalg: MeteredLinalg
) -> list[tuple[int, GateBlock]]:
    """Each block comes with its first site. Returns those that are outside the cone."""
    needed = set(blocks[-1][1].wires)
    cone, rest = [], []
    for first, block in reversed(blocks):
        if needed.isdisjoint(block.wires):
            rest.append((first, block))
        else:
            needed.update(block.wires)
            cone.append((first, block))
    for first, block in reversed(cone):
        _transform(chain, first, block, linalg)
    return rest[::-1]


class _Partners:
    """The qubits that each qubit meets in a batch of gates. They are worked out only if chains have to be joined."""

    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates = gates

    @cached_property
    def of(self) -> defaultdict[int, set[int]]:
        partners = defaultdict(set)
        for qubits in {gate.qubits for gate in self._gates}:
            for first, second in combinations(qubits, 2) if len(qubits) <= 4 else pairwise(qubits):
                partners[first].add(second)
                partners[second].add(first)
        return partners


def _insert(host: Chain, lone: Chain, partner: int) -> None:
    """Puts a lone qubit beside its partner, on the side with the smaller bond."""
    site = host.site(partner)
    left, _, right = host.tensors[site].shape
    site, bond = (site, left) if left < right else (site + 1, right)
    host.qubits.insert(site, lone.qubits[0])
    host.tensors.insert(site, lone.tensors[0] if bond == 1 else np.eye(bond)[:, None, :] * lone.tensors[0])
    host.centre += site <= host.centre


def _joined(host: Chain, guest: Chain, meeting: tuple[int, int], partners: _Partners, linalg: MeteredLinalg) -> Chain:
    """One chain for both, end to end or interleaved, so that the gates to come find their qubits close together.

    `meeting` has a qubit of each, which a gate is about to link.
    """
    links = _links(host, guest, meeting, partners)
    host_bonds, guest_bonds = _log_bonds(host), _log_bonds(guest)
    layouts = []
    for is_mirrored in (False, True):
        ends = np.stack([links[0], len(guest.qubits) - 1 - links[1]]) if is_mirrored else links
        bonds = guest_bonds[::-1] if is_mirrored else guest_bonds
        for gaps in _candidate_gaps(ends, len(host.qubits), len(guest.qubits)):
            is_guest = np.zeros(len(host.qubits) + len(gaps), dtype=np.bool_)
            is_guest[gaps + np.arange(len(gaps))] = True
            layouts.append((_cost(is_guest, ends, host_bonds, bonds), is_mirrored, is_guest))
    _, is_mirrored, is_guest = min(layouts, key=lambda layout: layout[0])
    return _interleave(host, guest.mirrored() if is_mirrored else guest, is_guest.tolist(), linalg)


def _links(host: Chain, guest: Chain, meeting: tuple[int, int], partners: _Partners) -> _Sites:
    """A row of host sites over a row of guest sites. A qubit with many partners travels, so it is no anchor."""
    site_of = dict(zip(host.qubits, range(len(host.qubits)), strict=True))
    links = []
    for site, qubit in enumerate(guest.qubits):
        if found := [partner for partner in partners.of[qubit] if partner in site_of]:
            links.append((site_of[min(found, key=lambda partner: (len(partners.of[partner]), partner))], site))
    return np.array(links or [(site_of[meeting[0]], guest.site(meeting[1]))]).T


def _log_bonds(chain: Chain) -> NDArray[np.float64]:
    return np.log2([*map(len, chain.tensors), 1])


def _candidate_gaps(links: _Sites, host_size: int, guest_size: int) -> list[_Sites]:
    """For each layout, how many host sites come before each guest site."""
    beside = np.interp(np.arange(guest_size), np.sort(links[1]), np.sort(links[0]))
    return [np.full(guest_size, host_size), np.zeros(guest_size, np.intp), beside.round().astype(np.intp) + 1]


def _cost(
    is_guest: NDArray[np.bool_], links: _Sites, host_bonds: NDArray[np.float64], guest_bonds: NDArray[np.float64]
) -> float:
    """The logarithm of the sum of cubed bonds, if each link doubles every bond that it spans."""
    size = len(is_guest)
    ends = np.flatnonzero(~is_guest)[links[0]], np.flatnonzero(is_guest)[links[1]]
    changes = np.bincount(np.minimum(*ends), minlength=size) - np.bincount(np.maximum(*ends), minlength=size)
    bonds = host_bonds[np.cumsum(~is_guest)] + guest_bonds[np.cumsum(is_guest)] + np.cumsum(changes)
    return float(np.logaddexp2.reduce(3 * bonds))


def _interleave(host: Chain, guest: Chain, is_guest: list[bool], linalg: MeteredLinalg) -> Chain:
    """Each tensor carries the other chain's bond past itself. That keeps the canonical form if the centres meet."""
    chains = host, guest
    meeting = next(site for site in range(1, len(is_guest)) if is_guest[site] != is_guest[site - 1])
    for side, chain in enumerate(chains):
        centre = meeting - 1 if side == is_guest[0] else 0
        chain.focus(centre, centre, linalg)
    if is_guest[meeting:].count(is_guest[0]) == 0:
        first, second = chains[::-1] if is_guest[0] else chains
        return _focused(Chain(first.qubits + second.qubits, first.tensors + second.tensors, meeting), linalg)
    qubits, tensors = [], []
    taken, bonds, entries = [0, 0], [1, 1], 0
    for side in is_guest:
        tensor, passing = chains[side].tensors[taken[side]], bonds[not side]
        qubits.append(chains[side].qubits[taken[side]])
        taken[side] += 1
        bonds[side] = tensor.shape[2]
        if passing > 1:
            entries += tensor.size * passing**2
            linalg.reserve(entries // 4)
            linalg.check_bond(bonds[0] * bonds[1])
            tensor = _beside(tensor, passing, side)
        tensors.append(tensor)
    return _focused(Chain(qubits, tensors, meeting), linalg)


def _focused(joined: Chain, linalg: MeteredLinalg) -> Chain:
    """Makes one centre of the two that meet."""
    joined.focus(joined.centre - 1, joined.centre - 1, linalg)
    return joined


def _beside(tensor: Tensor, passing: int, is_guest: bool) -> Tensor:
    identity = np.eye(passing, dtype=np.complex128)[:, None, :]
    return np.asarray(np.kron(identity, tensor) if is_guest else np.kron(tensor, identity), np.complex128)
