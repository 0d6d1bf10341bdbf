"""The classical language, through whole programs that leave their result in `r`."""

import pytest

from tests.support.programs import V3, final_value, first_error, probabilities


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("int a = -7; int r = a / 2;", "-3"),
        ("int a = -7; int r = a % 2;", "-1"),
        ("float r = 2 ** -1;", "0.5"),
        ("int r = -2 ** 2;", "-4"),
        ("uint[4] r = 15; r += 2;", "1"),
        ("int[4] r = 7; r += 1;", "-8"),
        ("uint[4] a = 5; uint[8] r = ~a;", "10"),
        ("int[8] r = -8; r >>= 1;", "-4"),
        ('bit[4] r = "0011"; r <<= 3;', '"1000"'),
        ('bit[4] a = "0011"; bit[4] r = rotr(a, 1);', '"1001"'),
        ('bit[4] a = "1100"; bit[4] r = a ^ "1010";', '"0110"'),
        ('bit[4] a = "1101"; int r = popcount(a);', "3"),
        ('bit[4] a = "1101"; int r = int[4](a);', "-3"),
        ('bit[4] a = "1101"; int r = uint[4](a);', "13"),
        ('bit[4] a = "0001"; bit[4] r = a[3:-1:0];', '"1000"'),
        ('bit[4] a = "0110"; bit[2] r = a[{0, 2}];', '"10"'),
        ('bit[4] a = "1000"; bit r = a[-1];', "1"),
        ('uint[8] r = 0; r[4:5] = "11";', "48"),
        ("int r = int(-2.9);", "-2"),
        ("angle[4] a = 7 * pi / 4; a += pi / 2; bit[4] r = bit[4](a);", '"0010"'),
        ("angle[4] a = pi; a >>= 1; bool r = a == pi / 2;", "true"),
        ("angle[8] a = pi; angle[8] b = pi / 4; uint r = a / b;", "4"),
        ("complex z = 1 + 2im; float r = imag(z * z);", "4.0"),
        ("float[32] r = 0.1;", "0.10000000149011612"),
        ("duration d = 2us; float r = d / 500ns;", "4.0"),
        ("array[int, 2, 2] a = {{1, 2}, {3, 4}}; a[1, 0] = 9; int r = a[1][0] + sizeof(a, 1);", "11"),
        ("array[int[8], 4] r = {1, 2, 3, 4}; r[0:1] = r[2:3];", "{3, 4, 3, 4}"),
        ("array[uint[8], 2] r = {0, 0}; r[1][2] = 1;", "{0, 4}"),
        ('bit[2] a; bit[2] r; let both = a ++ r; both[2:3] = "01";', '"01"'),
        ("int r; for int k in [10:-3:0] { r = r * 100 + k; }", "10070401"),
        ("int r; for int k in {5, 2, 8} { if (k == 2) continue; r += k; }", "13"),
        ('int r; bit[3] b = "110"; for bit k in b { r = 10 * r + int(k) + 1; }', "122"),
        ("int r; while (true) { r += 1; if (r == 5) { break; } }", "5"),
        ("int r; for int a in [0:2] { for int b in [0:2] { if (b == 1) break; r += 1; } }", "3"),
        ("int r = 1; if (r == 1) { end; } r = 2;", "1"),
        ("int r = 1; { int r = 2; r += 1; }", "1"),
        ("int r; int k = 3; switch (k) { case 1, 3 { r = 1; } default { r = 2; } }", "1"),
        ("int r; int k = 4; switch (k) { case 1, 3 { r = 1; } default { r = 2; } }", "2"),
        ("def f(int x) -> int { return x + 1; } int r = f(f(1)) * f(2);", "9"),
        ("def f(int x) -> bool { return 1 / x == 1; } int z = 0; bool r = z != 0 && f(z);", "false"),
        ("def f(int x) -> int { for int k in [0:9] { if (k == x) return k; } return -1; } int r = f(4);", "4"),
        ("def f(int x) -> int { return x; } int r; while (f(r) < 3) { r += 1; }", "3"),
        ("def f(mutable array[int, #dim=1] a) { a[0] = sizeof(a); } array[int, 3] r; f(r[1:2]);", "{0, 2, 0}"),
        ("int n; def next() -> int { n += 1; return n; } int r = 100 * n + 10 * next() + n;", "11"),
        ("int n; def bump() -> bool { n += 1; return true; } bool r = n < 1 && bump();", "true"),
        ("int k; def f(mutable array[int, 1] a) { a[0] = 7; k = 1; } array[int, 2, 1] r; f(r[k]);", "{{7}, {0}}"),
        ("angle a = pi / 2; bool r = a < 2 * pi && a > -1.0;", "true"),
        ("angle[2] a = pi; bool r = a + 0.25 > 3.39;", "true"),
        ('bit[5] a = "10101"; bit[3] r = a[0:2:5];', '"111"'),
        ('bit[5] a = "00101"; bit[3] r = a[-1:-2:-6];', '"110"'),
        ("angle[4] a = pi; angle[4] b = pi / 4; a /= b; bit[4] r = bit[4](a);", '"0100"'),
        ("angle[2] a = pi; angle[4] b = pi / 8; bit[4] r = bit[4](a | b);", '"1001"'),
        ("uint[8] a = 200; int r = a + a;", "400"),
        ("uint[64] a = 0; uint r = (a - 1) % 10;", "5"),
        ("uint[64] a = 2 ** 63 + 4; uint r = a * 2 >> 1;", "4"),
        ("uint r = 0; r[63] = 1;", str(2**63)),
        ("bit r = 2;", "1"),
        ("bit[2] r; r[1] = 6 & 4;", '"10"'),
        ("uint[2] r; r[1] = 6 & 4;", "2"),
        ("bit[1] r = 2;", '"0"'),
        ("float r = 1.5e+0_1;", "15.0"),
        ("def f(qubit[0] none) -> int { return 1; } qubit[0] q; int r = f(q);", "1"),
        ("int r = " + "1 + " * 5000 + "1;", "5001"),
    ],
    ids=lambda value: value[:60],
)
def test_value(text, expected):
    assert final_value(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "def f(mutable array[int, 2] a, readonly array[int, 1] b) -> int { a[1] = 5; return b[0]; }"
            "array[int, 2] x; int r = f(x, x[1:1]);",
            "5",
        ),
        ("array[int, 2] r; def f(mutable array[int, 2] a) { r[1] = 3; a[0] = a[1] + r[0]; } f(r);", "{3, 3}"),
        ("array[int, 2] r; def f(mutable array[int, 2] a) { a[0] = 5; end; } f(r);", "{5, 0}"),
        ("array[float, 2] r = {1.5, 2.5}; def f(mutable array[int, 2] a) { a[0] = 5; } f(r);", "{5.0, 2.5}"),
        (
            "def g(mutable array[int, #dim=1] a) { a[0] += 1; }"
            "def f(mutable array[int, #dim=2] a) { g(a[1]); g(a[0:1, 1]); a[1, 1] = a[1, 0] + a[0, 1]; }"
            "array[int, 3, 2] r; f(r[1:2]);",
            "{{0, 0}, {0, 1}, {1, 2}}",
        ),
    ],
)
def test_an_array_parameter_is_a_reference(text, expected):
    assert final_value(text) == expected


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("r = ((a + 1) ^ b);", 5),
        ("r = (2 ^ b);", 1),
        ("r = ((a & 6) ^ 3);", 7),
        ("r = (a / b);", 1),
        ("r = a; r /= 2;", 2),
        ("r = (b ** 2);", 1),
        ("if (((a & 6) ^ 3) == 7) r = 1;", 1),
    ],
)
def test_version_2_logic_as_pytket_writes_it(statement, expected):
    text = f"OPENQASM 2.0; qreg q[1]; creg a[3]; creg b[3]; creg r[3]; measure q -> r[0]; a = 5; b = 3; {statement}"
    assert probabilities(text) == {f"{expected:03b} 011 101": 1}


def test_a_version_2_parameter_named_as_a_register_can_be_raised_to_a_power():
    text = "OPENQASM 2.0; creg c[1]; gate g(c) a { rx(c^2 * pi / 9) a; } qreg q[1]; g(3) q; measure q -> c;"
    assert probabilities(text) == pytest.approx({"1": 1})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("int z = 0;\nint r = 1 / z;", "division by zero"),
        ("float z = -1;\nfloat r = sqrt(z);", "no real value"),
        ("int k = 3; qubit[3] q;\nh q[k];", "index 3 is out of range for `q`"),
        ("int k = 1; qubit[3] q;\ncx q[k], q[1];", "q[1] is used twice"),
        ("int k = 99;\nint r = k ** k ** k;", "bits"),
        ("float big = 1e308; qubit q;\nrx(big * 10) q;", "finite"),
        ("int k = 5; qubit[5] q;\nh q[1:2:k];", "index 5 is out of range for `q`"),
        ("duration d = 100dt; float turns = d / 50dt;\nif (turns == 2) end;", "only a device knows"),
        ("duration d = 100dt;\nbool r = bool(d / 1ns);", "only a device knows"),
        ("extern vote(int) -> bit;\nbit r = vote(1);", "`vote` is an `extern`"),
        ("opaque magic a; qubit q;\nmagic q;", "`magic` is `opaque`"),
        ("qubit q;\ninput float theta; rx(theta) q;", "--input theta=VALUE"),
    ],
)
def test_an_error_has_its_line_and_cause(text, words):
    error = first_error(V3 + text)
    assert (error.line, words in error.message) == (2, True), error
