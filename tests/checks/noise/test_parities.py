"""Syndrome bits that stay unread, against Stim and against reading each of them."""

import pytest
import stim

import qdebug
from qdebug.checks.noise import gauges
from qdebug.runtime.noise import parities
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.noise.mixed import MixedState
from qdebug.runtime.noise.model import ErrorRates
from qdebug.runtime.noise.outputs import noisy_probabilities
from qdebug.runtime.options import Options

RATES = {"error_rate_1q": 0.01, "error_rate_2q": 0.02, "error_rate_measurement": 0.01}


def repetition(checks, start="h q;"):
    return f"""qubit[{checks + 1}] q; qubit a; bit[{checks}] now; {start}
def zz(qubit l, qubit r, qubit t) -> bit {{ reset t; cx l, t; cx r, t; return measure t; }}
for int k in [0:{checks - 1}] {{ now[k] = zz(q[k], q[k + 1], a); }}
bit[{checks}] old = now;
for int k in [0:{checks - 1}] {{ bit b = zz(q[k], q[k + 1], a); now[k] = b; }}
"""


@pytest.mark.parametrize("checks", [6, 20])
def test_registers_differ_as_often_as_in_stim(checks):
    result = qdebug.check(repetition(checks) + "assert-that now == old;", noise=RATES, seed=1)
    (hit,), a = result.assertions, checks + 1
    qubits = " ".join(map(str, range(a)))
    lines = [f"H {qubits}", f"DEPOLARIZE1({0.01 * 3 / 4}) {qubits}"]
    for k in [*range(checks)] * 2:
        gates = [f"CX {each} {a}\nDEPOLARIZE2({0.02 * 15 / 16}) {each} {a}" for each in (k, k + 1)]
        lines += [f"R {a}", *gates, f"M(0.01) {a}"]
    bits = stim.Circuit("\n".join(lines)).compile_sampler(seed=1).sample(200_000)
    differ = (bits[:, :checks] != bits[:, checks:]).any(axis=1).mean()
    assert (hit.verdict, result.noise_shots, hit.estimated) == ("fail", 0, checks > 14)
    assert hit.failure_probability == pytest.approx(differ, abs=0.005)
    if hit.estimated:
        assert hit.noise.interval[0] < differ < hit.noise.interval[1]


@pytest.mark.parametrize("start", ["h q;", "ry(0.4) q;"])
def test_unread_bits_give_what_read_ones_do(monkeypatch, start):
    text = repetition(2, start) + (
        """old ^= now; assert-that old == 0; assert-that now == "01"; assert-that now == 2;
def both(qubit[2] r) -> bit[2] { assert-that prob(r == 0) < 0.999; bit[2] c = measure r; c[1] = 1; return c; }
old = both(q[0:1]); assert-that old[0] != now[1] && old[1] == 1 && now[0] == 0;
if (now[0]) x a; assert-that now == old; assert-that now != old;
uint[2] n; n = both(q[1:2]); assert-that n == 2;"""
    )
    found = qdebug.check(text, noise=RATES)

    def reading(self, program, options):
        NoisyExecution.__init__(self, program, options, MixedState(options))

    monkeypatch.setattr(parities.MixedExecution, "__init__", reading)
    monkeypatch.setattr(parities.MixedExecution, "handlers", NoisyExecution.handlers)
    monkeypatch.setattr(gauges, "failures_of", lambda *_: ())
    expected = qdebug.check(text, noise=RATES)
    assert (found.errors, found.noise_shots, expected.noise_shots, len(found.assertions)) == ([], 0, 0, 9)
    values = [hit.noise.value for hit in expected.assertions]
    assert [hit.noise.value for hit in found.assertions] == pytest.approx(values, abs=1e-7)


def test_noise_that_cannot_flip_a_wide_register_passes():
    (hit,) = qdebug.check(repetition(20) + "assert-that now == old;", noise={"error_rate_1q": 0.1}).assertions
    assert (hit.verdict, hit.estimated) == ("pass", False)


def test_negated_and_converted_bits_stay_unread():
    """Each of these outcomes is random, so reading them would take 2^24 paths."""
    text = """qubit[24] q; bit[24] m; h q; m = measure q;
bit[24] flipped = ~m; uint[24] number = uint[24](flipped); bit[24] back = bit[24](number);
assert-that back[7] != m[7];"""
    result = qdebug.check(text, noise=RATES)
    assert (result.noise_shots, result.assertions[0].verdict) == (0, "pass")


@pytest.mark.parametrize("test", ["popcount(m) % 2 == 0", "!(popcount(m) & 1)", "!odd", "(m[0] ^ m[1]) == rest"])
def test_a_parity_stays_unread_however_it_is_written(test):
    """The true parity is even, and an odd number of 24 readout errors makes it odd."""
    text = """qubit[24] q; h q[0:22]; for int k in [0:22] { cx q[k], q[23]; } bit[24] m = measure q;
bool odd = popcount(m) % 2 == 1; bit rest = popcount(m[2:23]) % 2;"""
    result = qdebug.check(f"{text} assert-that {test};", noise={"error_rate_measurement": 0.01})
    assert result.noise_shots == 0
    assert result.assertions[0].failure_probability == pytest.approx((1 - 0.98**24) / 2)


def test_a_wide_register_stays_unread_beside_a_wide_number():
    text = f"qubit[70] q; h q; bit[70] m = measure q; bit[70] other = ~m; assert-that (m ^ {2**70 - 1} ^ other) == 0;"
    result = qdebug.check(text, noise=RATES)
    assert (result.noise_shots, result.assertions[0].verdict) == (0, "pass")


def test_outputs_that_are_computed_from_unread_bits():
    text = """qubit[2] q; x q[0]; bit[2] m = measure q;
output bit[2] flipped; flipped = ~m; output bit odd; odd = m[0] ^ m[1];"""
    noise = ErrorRates(measurement=0.1)
    found = noisy_probabilities(qdebug.load(text), Options(noise=noise)).probabilities
    assert found == pytest.approx({"1 10": 0.81, "0 00": 0.09, "0 11": 0.09, "1 01": 0.01})
    declared = qdebug.load("qubit q; x q; bit m = measure q; bit other = !m;")
    assert noisy_probabilities(declared, Options(noise=noise)).probabilities == pytest.approx({"0 1": 0.9, "1 0": 0.1})
