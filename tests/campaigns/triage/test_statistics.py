import numpy as np
import pytest

from qdebug.campaigns.crash_messages import normalise
from qdebug.campaigns.triage.outcomes import BitWeights, find_order, fit, joint


def outcomes(weights):
    return BitWeights.of(len(weights).bit_length() - 1, {key: w for key, w in enumerate(weights) if w})


@pytest.mark.parametrize(("width", "shots", "skew"), [(1, 50, 1), (3, 500, 0.1), (8, 100, 1), (10, 8000, 0.2)])
def test_sound_counts_get_small_p_values_no_more_often_than_they_should(width, shots, skew):
    random = np.random.default_rng(width)
    p_values = []
    for _ in range(300):
        odds = random.dirichlet(np.full(1 << width, skew))
        p_values.append(fit(outcomes(odds), outcomes(random.multinomial(shots, odds))).p_value)
    assert min(p_values) > 1e-4
    assert np.mean(np.array(p_values) < 0.05) < 0.07


def test_one_impossible_shot_is_a_contradiction_and_one_rare_shot_is_not():
    counts = outcomes([4000, 3999, 1, 0])
    found = fit(outcomes([0.5, 0.5, 0, 0]), counts)
    assert (found.holds, found.impossible) == (False, 1)
    assert fit(outcomes([0.5, 0.5 - 1e-7, 1e-7, 0]), counts).holds


def test_a_single_outcome_is_tested_exactly():
    from scipy.stats import binom

    # Too few shots for the pooled test; the tail counts twice, for one bit, among three tests.
    found = fit(outcomes([0.9, 0.1]), outcomes([10, 20]))
    assert found.p_value == pytest.approx(6 * binom.sf(19, 30, 0.1))


def test_a_bias_spread_over_many_rare_outcomes_is_found():
    random = np.random.default_rng(0)
    biased = np.tile([0.58, 0.42], 1024) / 1024
    assert not fit(outcomes(np.full(2048, 1 / 2048)), outcomes(random.multinomial(4000, biased))).holds


def test_any_order_of_bits_is_found_even_among_bits_that_look_alike():
    random = np.random.default_rng(0)
    pair, coin = outcomes([0.5, 0, 0, 0.5]), outcomes([0.5, 0.5])
    given = joint([pair, coin, pair, outcomes(random.dirichlet(np.ones(8))), coin, outcomes([1, 0])])
    for _ in range(10):
        wanted = given.select(random.permutation(given.width).tolist())
        assert given.select(find_order(given, wanted, BitWeights.same)).same(wanted)
    assert find_order(joint([pair, coin]), joint([coin, coin, coin]), BitWeights.same) is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("No gate 'rzx', line 3", "No gate 'c3sx', line 41"),
        ("Lost <Client object at 0x7f01ab>", "Lost <Client object at 0x55e3>"),
        ("Cannot map {('h', 1)} to ['cx', 'u']", "Cannot map {('x', 1), ('cz', 2)} to ['ccx']"),
        ("p_0a1b2c' is unbound", "p_ffee00' is unbound"),
        ("Cannot rewire U(0.1, -2e-3) 4", "Cannot rewire U(3.5, 1) 10"),
        ("'Basis not reached'", "Basis not reached"),
        ("Cannot open /home/a/x.qpy", "Cannot open /tmp/y.qpy"),
    ],
)
def test_messages_that_differ_only_in_particulars_are_one(first, second):
    assert normalise(first) == normalise(second)


def test_different_messages_stay_apart_and_readable():
    assert (
        normalise("it isn't valid OpenQASM 3, and we don't know why")
        == "it isn't valid OpenQASM 3, and we don't know why"
    )
    assert normalise("") == "(no message)"
