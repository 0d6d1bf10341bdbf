"""The expectations that are about a test's outcomes, and the table of outcomes that they are judged on."""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from qdebug.checks import statistics
from qdebug.checks.assertions.counts_wording import rearrangements
from qdebug.checks.results import Hit, Value
from qdebug.checks.testing.expectation import (
    PREFIX,
    BitName,
    Expectation,
    ExpectedComparison,
    Words,
    read_operator,
    read_tolerance,
)
from qdebug.language.gates.kernel import Reals
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.prose import counted, rounded
from qdebug.language.source.text import Span

METRICS = {
    "total_variation_distance": "the total variation distance",
    "hellinger": "the Hellinger distance",
    "kl": "the Kullback-Leibler divergence",
    "chi2": "the chi-squared p-value",
}
_TRIALS = 4000
_TRIAL_CELLS = 1 << 21
# A lead up to this is a tie.
_TIE = 1e-12
_BITS = re.compile(r"\"([01_]+)\"|'([01_]+)'|0b([01_]+)\b|(0[01]+)\b")
_INTEGER = re.compile(r"(?:0x[\da-fA-F]+|0|[1-9]\d{0,4000})(?![\w.])")
# Wider outcomes have too many pairs of bits to try exchanging.
_WIDEST_SLIP = 16


@dataclass(frozen=True, slots=True)
class OutcomeTable:
    """A run's outcomes, in the form that statistics are taken of.

    `keys` are bit strings without spaces, and `widths` the registers that make them up, from the left.
    The last axis of `frequencies` goes with `keys`. Any axis before it holds repetitions of the whole experiment.
    A question that does not fit the table is an error at the `span` that it is given.
    """

    widths: dict[str, int]
    keys: list[str]
    frequencies: Reals
    shots: int

    @classmethod
    def of(cls, registers: Sequence[str], weights: Mapping[str, float], shots: int) -> OutcomeTable:
        """Makes a table from counts or probabilities whose keys have a space between registers."""
        widths = dict(zip(registers, map(len, next(iter(weights)).split(" ")), strict=False))
        values = np.array(list(weights.values()), dtype=np.float64)
        return cls(widths, [key.replace(" ", "") for key in weights], values / values.sum(), shots)

    @property
    def width(self) -> int:
        return len(self.keys[0])

    def as_dict(self) -> dict[str, float]:
        return dict(zip(self.keys, self.frequencies.tolist(), strict=True))

    def repeated(self, trials: int, random: np.random.Generator) -> OutcomeTable:
        """What `trials` experiments would see if these frequencies were the true probabilities."""
        counts = random.multinomial(self.shots, self.frequencies, size=trials)
        return OutcomeTable(self.widths, self.keys, counts / self.shots, self.shots)

    def columns(self, bit: BitName, span: Span) -> slice:
        """Where a register or a bit stands in each key."""
        start, width = 0, self.width
        if bit.name is not None:
            if bit.name not in self.widths:
                message = f"`{bit.name}` is not among this test's outputs{did_you_mean(bit.name, self.widths)}"
                raise InputError("invalid-pragma", message, span)
            names = list(self.widths)
            start, width = sum(self.widths[name] for name in names[: names.index(bit.name)]), self.widths[bit.name]
        if bit.index is None:
            return slice(start, start + width)
        if bit.index >= width:
            message = f"there is no {bit}: {bit.name or 'the outcome'} has {counted(width, 'bit')}"
            raise InputError("invalid-pragma", message, span)
        return slice(start + width - 1 - bit.index, start + width - bit.index)

    def bit_values(self, bit: BitName, span: Span) -> Reals:
        """One bit of each key."""
        where = self.columns(bit, span)
        if where.stop - where.start != 1:
            raise InputError("invalid-pragma", f"name one bit of `{bit}`, such as `{bit}[0]`", span)
        return np.array([key[where] == "1" for key in self.keys], dtype=np.float64)

    def matches(self, outcome: str, span: Span) -> Reals:
        """1 for the key that is this outcome, and 0 for the others."""
        require_width(outcome, self.width, span)
        return np.array([key == outcome for key in self.keys], dtype=np.float64)

    def beside(self, reference: Mapping[str, float], span: Span) -> tuple[Reals, float]:
        """A distribution's probability for each key, and for all other outcomes together."""
        require_width(next(iter(reference)), self.width, span)
        keys = set(self.keys)
        unseen = sum(probability for key, probability in reference.items() if key not in keys)
        return np.array([reference.get(key, 0.0) for key in self.keys]), unseen


def require_width(outcome: str, width: int, span: Span) -> None:
    if len(outcome) != width:
        message = f'"{outcome}" has {counted(len(outcome), "bit")}, but what it is compared with has {width}'
        raise InputError("invalid-pragma", message, span)


@dataclass(frozen=True)
class CountsExpectation(Expectation):
    """An expectation that is judged on one statistic of the outcomes."""

    @abstractmethod
    def statistic(self, seen: OutcomeTable) -> Any:
        """Gives a number for one experiment, or an array if the table holds many."""

    @abstractmethod
    def accepts(self, statistic: Any) -> Any: ...

    @abstractmethod
    def describe(self, seen: OutcomeTable, statistic: float) -> tuple[Value, str]:
        """What was found, as a value and in words."""

    @property
    def remedy(self) -> str:
        """What makes it fail less often by chance."""
        return "take more shots, allow more"

    def with_ideal(self, ideal: Callable[[], OutcomeTable]) -> Self:
        """Lets an expectation that needs the exact distribution fetch it, which costs a simulation."""
        return self

    def judge(self, seen: OutcomeTable) -> Hit:
        statistic = float(self.statistic(seen))
        value, message = self.describe(seen, statistic)
        return Hit(self.span, self.kind, "pass" if self.accepts(statistic) else "fail", message=message, value=value)

    def chance_of_failing(self, ideal: OutcomeTable) -> float | None:
        """How often sampling alone fails it for a correct program; None if no such program is known."""
        passing = (each for each in self.correct_candidates(ideal) if self.accepts(self.statistic(each)))
        correct = next(passing, None)
        if correct is None:
            return None
        if len(correct.keys) == 1:
            return 0.0
        trials = max(100, min(_TRIALS, _TRIAL_CELLS // len(correct.keys)))
        repeated = correct.repeated(trials, np.random.default_rng(0))
        return float(1 - np.mean(self.accepts(self.statistic(repeated))))

    def correct_candidates(self, ideal: OutcomeTable) -> list[OutcomeTable]:
        """Distributions that count as a correct program's if they pass."""
        return [ideal]


@dataclass(frozen=True)
class ExpectedOutput(CountsExpectation):
    """`digits` is the value where it was written as a bit string, whose length must fit."""

    word = "output"
    example = "m == 1"
    summary = "Every shot gives such a value."

    comparison: ExpectedComparison
    digits: str

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        register, symbol, digits = _read_bit(words), read_operator(words), ""
        if found := words.match(_BITS):
            written = found[found.lastindex or 1].replace("_", "")
            value, digits = int(written or "0", 2), "" if found[3] else written
        else:
            value = int(words.need(_INTEGER, "a whole number or a bit string")[0], 0)
        return cls(
            span, ExpectedComparison(symbol, value, read_tolerance(words, symbol, 0.0)), digits, bits=(register,)
        )

    def _values(self, seen: OutcomeTable) -> tuple[list[int], int]:
        """The register's value in each outcome, and its width."""
        where = seen.columns(self.bits[0], self.span)
        if self.digits:
            require_width(self.digits, where.stop - where.start, self.span)
        return [int(key[where], 2) for key in seen.keys], where.stop - where.start

    def statistic(self, seen: OutcomeTable) -> Any:
        """The fraction of shots whose value is wrong."""
        return seen.frequencies @ np.array([not self.comparison.holds(value) for value in self._values(seen)[0]])

    def accepts(self, statistic: Any) -> Any:
        return statistic == 0

    def describe(self, seen: OutcomeTable, statistic: float) -> tuple[Value, str]:
        """The value is the most frequent wrong one, or else the most frequent."""
        register, comparison = self.bits[0], self.comparison
        values, width = self._values(seen)
        value = values[max(range(len(values)), key=lambda k: (not comparison.holds(values[k]), seen.frequencies[k]))]
        shown = f'{value} ("{value:0{width}b}")' if width > 1 else str(value)
        if len(set(values)) == 1:
            return value, f"{register} is always {shown}; expected {comparison}"
        holding = f"{register} {comparison} holds with probability {rounded(1 - statistic, 3)}"
        return value, f"{holding}; it is {shown}, for one"


@dataclass(frozen=True)
class MostFrequent(CountsExpectation):
    word = "most_frequent"
    example = '"00"'
    summary = "The outcome that is seen most often."

    outcome: str

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        return cls(span, _read_outcome(words))

    def statistic(self, seen: OutcomeTable) -> Any:
        """By how much the outcome is ahead of the next most frequent."""
        chosen = seen.matches(self.outcome, self.span)
        return seen.frequencies @ chosen - np.where(chosen, 0, seen.frequencies).max(-1)

    def accepts(self, statistic: Any) -> Any:
        return statistic > _TIE

    def describe(self, seen: OutcomeTable, statistic: float) -> tuple[Value, str]:
        if statistic > _TIE:
            return self.outcome, f'"{self.outcome}" is the most frequent outcome'
        others = [k for k, key in enumerate(seen.keys) if key != self.outcome]
        leader = seen.keys[max(others, key=lambda k: seen.frequencies[k])]
        if statistic < -_TIE:
            return leader, f'the most frequent outcome is "{leader}", not "{self.outcome}"'
        return leader, f'"{self.outcome}" only ties with "{leader}"'


@dataclass(frozen=True)
class ComparedStatistic(CountsExpectation):
    """An expectation whose statistic is compared with a number."""

    comparison: ExpectedComparison

    @classmethod
    def read(cls, span: Span, words: Words) -> Expectation:
        return cls(span, ExpectedComparison.read(words))

    def accepts(self, statistic: Any) -> Any:
        return self.comparison.holds(statistic)

    def describe(self, seen: OutcomeTable, statistic: float) -> tuple[Value, str]:
        shown = "infinite" if math.isinf(statistic) else f"{round(statistic, 12) + 0.0:.4g}"
        return statistic, f"{self.subject} is {shown}; expected {self.comparison}"

    def loss(self, hit: Hit) -> float:
        if not isinstance(hit.value, float):
            return 0.0
        miss = hit.value - self.comparison.value
        if self.comparison.operator in ("==", "~="):
            return miss**2
        return abs(miss) if hit.verdict == "fail" else 0.0

    @property
    def subject(self) -> str:
        """What the statistic is, in words."""
        return f"the {self.word}"


@dataclass(frozen=True)
class ReferenceDistribution(Expectation):
    """`distribution ref {…}` is not judged: it is what the distances near it are taken from."""

    word = "distribution"
    example = 'ref {"00": 0.5, "11": 0.5}'
    summary = "A reference distribution, or how far the counts may be from it."

    probabilities: dict[str, float]

    @classmethod
    def read(cls, span: Span, words: Words) -> Expectation:
        """Reads a distance too, since both start with the same word."""
        example, words.form = words.form, ""
        metric = words.one_of("a metric", ("ref", *METRICS))
        if metric != "ref":
            words.form = f"it like `{PREFIX} expect distribution {metric} {'>=' if metric == 'chi2' else '<='} 0.05`"
            return Distance(span, ExpectedComparison.read(words), metric)
        words.form = example
        given: dict[str, float] = {}
        words.sequence("{", "}", lambda: _read_entry(words, given))
        total = sum(given.values())
        if abs(total - 1) > 0.02:
            raise words.error(f"these probabilities add up to {total:g}, not 1")
        return cls(span, {key: value / total for key, value in given.items()})


@dataclass(frozen=True)
class Distance(ComparedStatistic):
    """How far the outcomes are from a `reference`, which is filled in once the whole test has been read."""

    metric: str
    reference: dict[str, float] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.metric

    @property
    def subject(self) -> str:
        return METRICS[self.metric]

    @property
    def remedy(self) -> str:
        return "lower the threshold" if self.metric == "chi2" else super().remedy

    def statistic(self, seen: OutcomeTable) -> Any:
        p, (q, unseen) = seen.frequencies, seen.beside(self.reference, self.span)
        match self.metric:
            case "total_variation_distance":
                return statistics.total_variation(p, q, unseen)
            case "hellinger":
                return statistics.hellinger(p, q, unseen)
            case "kl":
                return statistics.kullback_leibler(p, q)
        possible = sum(probability > 0 for probability in self.reference.values())
        return statistics.pearson_p_value(p, q, unseen, seen.shots, possible)

    def judge(self, seen: OutcomeTable) -> Hit:
        hit = super().judge(seen)
        ruled_out = next((key for key in seen.keys if not self.reference.get(key)), None)
        if hit.verdict == "fail" and ruled_out is not None:
            hit.notes.append(f'"{ruled_out}" occurs, and the reference rules it out')
        if hit.verdict == "fail" and (slip := next(self._slips(seen), None)):
            hit.notes.append(f"these would match {slip}")
        return hit

    def _slips(self, seen: OutcomeTable) -> Iterator[str]:
        def matches(odds: Mapping[int, float]) -> bool:
            keys = [f"{outcome:0{seen.width}b}" for outcome in odds]
            return bool(self.comparison.holds(self.statistic(replace(seen, keys=keys))))

        registers = list(seen.widths.items())[::-1]
        names = [name if size == 1 else f"{name}[{place}]" for name, size in registers for place in range(size)]
        if len(names) == seen.width <= _WIDEST_SLIP:
            found = {int(key, 2): odds for key, odds in seen.as_dict().items()}
            yield from rearrangements(found, [size for _, size in registers], names, matches)

    def correct_candidates(self, ideal: OutcomeTable) -> list[OutcomeTable]:
        return [ideal, replace(ideal, keys=list(self.reference), frequencies=np.array(list(self.reference.values())))]


@dataclass(frozen=True)
class Fidelity(ComparedStatistic):
    word = "fidelity"
    example = ">= 0.95"
    summary = "How close the counts are to the ideal distribution."

    ideal: dict[str, float] = field(default_factory=dict)

    @property
    def subject(self) -> str:
        return "the fidelity to the ideal distribution"

    def with_ideal(self, ideal: Callable[[], OutcomeTable]) -> Self:
        return replace(self, ideal=ideal().as_dict())

    def statistic(self, seen: OutcomeTable) -> Any:
        return statistics.fidelity(seen.frequencies, seen.beside(self.ideal, self.span)[0])


@dataclass(frozen=True)
class Marginal(ComparedStatistic):
    word = "marginal"
    example = "m[0] p1 ~= 0.5 atol=0.05"
    summary = "The probability of one bit's value."

    value: int

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        bit, which = _read_bit(words), words.one_of("p0 or p1", ("p0", "p1"))
        return cls(span, ExpectedComparison.read(words), int(which[1]), bits=(bit,))

    @property
    def subject(self) -> str:
        return f"the probability of {self.bits[0]} = {self.value}"

    def statistic(self, seen: OutcomeTable) -> Any:
        return seen.frequencies @ (seen.bit_values(self.bits[0], self.span) == self.value)


@dataclass(frozen=True)
class Observable(ComparedStatistic):
    word = "observable"
    example = '"Z0 Z1" ~= 1.0 atol=0.05'
    summary = "The mean of a product of Z operators."

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        text = words.quoted("an observable")
        if not re.fullmatch(r"(\s*[Zz]\d{1,9})+\s*", text):
            raise words.error("an observable is a product of Z on numbered bits, since counts show no other basis")
        bits = tuple(BitName(None, int(index)) for index in re.findall(r"\d+", text))
        return cls(span, ExpectedComparison.read(words), bits=bits)

    def statistic(self, seen: OutcomeTable) -> Any:
        return seen.frequencies @ np.prod([1 - 2 * seen.bit_values(bit, self.span) for bit in self.bits], axis=0)


@dataclass(frozen=True)
class Entropy(ComparedStatistic):
    word = "entropy"
    example = "~= 1.0 atol=0.05"
    summary = "The entropy of the outcomes, in bits."

    def statistic(self, seen: OutcomeTable) -> Any:
        return statistics.entropy(seen.frequencies)


@dataclass(frozen=True)
class Correlation(ComparedStatistic):
    word = "correlation"
    example = "m[0] m[1] ~= 1.0 atol=0.05"
    summary = "The correlation of two bits."

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        bits = _read_bit(words), _read_bit(words)
        return cls(span, ExpectedComparison.read(words), bits=bits)

    def statistic(self, seen: OutcomeTable) -> Any:
        return statistics.correlation(seen.frequencies, *(seen.bit_values(bit, self.span) for bit in self.bits))

    def describe(self, seen: OutcomeTable, statistic: float) -> tuple[Value, str]:
        if math.isnan(statistic):
            constant = min(self.bits, key=lambda bit: np.ptp(seen.bit_values(bit, self.span)))
            return None, f"there is no correlation to speak of: {constant} never varies"
        return super().describe(seen, statistic)


@dataclass(frozen=True)
class ExpectedProbability(ComparedStatistic):
    word = "probability"
    example = '"00" ~= 0.5 atol=0.05'
    summary = "The probability of one outcome."

    outcome: str

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        outcome = _read_outcome(words)
        return cls(span, ExpectedComparison.read(words), outcome)

    @property
    def subject(self) -> str:
        return f'the probability of "{self.outcome}"'

    def statistic(self, seen: OutcomeTable) -> Any:
        return seen.frequencies @ seen.matches(self.outcome, self.span)


def _read_bit(words: Words) -> BitName:
    name, index = words.name("a register or one of its bits"), None
    if words.accept("["):
        index = words.whole()
        words.symbol("]")
    return BitName(name, index)


def _read_outcome(words: Words) -> str:
    """The spaces between registers are optional."""
    bits = re.sub(r"[\s_]", "", words.quoted("a bit string"))
    if not re.fullmatch("[01]+", bits):
        raise words.error("an outcome is a string of 0 and 1")
    return bits


def _read_entry(words: Words, reference: dict[str, float]) -> None:
    outcome = _read_outcome(words)
    if outcome in reference:
        raise words.error(f'"{outcome}" is given twice')
    if len(outcome) != len(next(iter(reference), outcome)):
        raise words.error("these outcomes differ in length")
    words.symbol(":")
    reference[outcome] = words.number()
    if reference[outcome] < 0:
        raise words.error("a probability cannot be negative")
