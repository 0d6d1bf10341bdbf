"""An input far past any real size gets a message, and never a traceback."""

from tests.support.commands import qdebug
from tests.support.manual import ROOT


def test_a_noise_file_with_an_endless_number(tmp_path):
    rates = tmp_path / "rates.json"
    rates.write_text('{"error_rate_1q": ' + "1" * 5000 + "}")
    assert "has a number that is too long" in qdebug("check", ROOT / "samples/noise/ghz.qasm", "--noise", rates).out
