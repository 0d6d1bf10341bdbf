from dataclasses import replace

import pytest

from qdebug.campaigns.triage.campaign import triage
from qdebug.campaigns.triage.discovery import find_records
from qdebug.campaigns.workers import Workers
from qdebug.report.campaigns.triage_data import render_html
from tests.support.browser import chromium
from tests.support.commands import qdebug
from tests.support.triage_records import GATES, SHOTS, exact, line_of, write_record, write_reversed_rccx

MARKUP = "</script><img src=x onerror='window.hit=1'><script>window.hit=1</script><!-- $data &amp;"


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("report")
    write_record(top / "in", "a-clean")
    write_record(top / "in", "b-alarm", flag=0.01, config={"relations": ["<b>Bold</b>"]})
    write_record(top / "in", "c-crash", cirq_followup={"exception": MARKUP})
    write_reversed_rccx(top / "in", "d-wrong")
    (write_record(top / "in", "e-<i>") / "cirq/cirq_source.py").write_text("<h1>Not found</h1>")
    qdebug("triage", top / "in", "--jobs", 0, "--html", top / "report.html")
    return top


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def page(tab, top):
    """The report. It must neither raise, complain nor ask for anything but its own file."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: request.url.startswith(top.as_uri()) or problems.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.goto((top / "report.html").as_uri())
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


def listed(page):
    return page.locator("#list .record code").all_inner_texts()


def test_the_worst_record_opens_with_its_cause_line_histogram_and_commands(page, top):
    assert listed(page) == ["d-wrong", "b-alarm", "e-<i>", "a-clean", "c-crash"]
    run = page.locator("#detail details[open]").first
    line = line_of(top / "in/d-wrong/pyquil/pyquil_source.py", "RCCXGate")
    assert "RCCX with its operands reversed" in run.inner_text()
    assert run.locator(".source").inner_text() == f"pyquil/pyquil_source.py:{line}p.inst(Gates.RCCXGate(0, 1, 2))"
    program = top / "in/d-wrong/pyquil/pyquil_source.py"
    assert run.locator(".source a").get_attribute("href") == f"{program.as_uri()}#L{line}"
    page.get_by_text("Reproduce it").first.click()
    assert page.locator(".reproducer pre").last.inner_text().endswith("--on qiskit,pyquil:bloqs")
    expected, recorded, explained = (
        run.locator(f"rect.{series}").evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().height)")
        for series in ("expected", "recorded", "explained")
    )
    assert [height / sum(expected) for height in expected] == pytest.approx(exact(GATES), abs=0.005)
    assert recorded == pytest.approx(explained, abs=10) and recorded != pytest.approx(expected, abs=10)
    assert f"Expected: {exact(GATES)[0] * SHOTS:,.1f}" in run.locator("svg title").first.text_content()
    assert page.locator(".command pre").last.inner_text() == "qdebug debug triage-qasm/d-wrong/pyquil_source.qasm"


def test_filters_narrow_the_list(page):
    page.click("#verdicts .clean")
    assert listed(page) == ["a-clean", "c-crash"]
    page.select_option("#status", "crash")
    assert listed(page) == ["c-crash"]
    page.select_option("#sdk", "pyquil")
    assert (listed(page), page.inner_text("#matches")) == ([], "0 of 5 records")
    for action, wanted in (
        (lambda: page.select_option("#flagged", "yes"), "b-alarm"),
        (lambda: page.select_option("#relation", "<b>Bold</b>"), "b-alarm"),
        (lambda: page.fill("#search", "rccx"), "d-wrong"),
        (lambda: page.click("#findings .group"), "d-wrong"),
        (lambda: page.click("#crashes .group"), "c-crash"),
    ):
        page.click("#clear")
        action()
        assert (listed(page), page.inner_text("#detail h3")) == ([wanted], wanted)


def test_markup_in_a_record_shows_as_text(page):
    page.click("#list .record:has-text('c-crash')")
    assert page.inner_text("#detail .exception") == MARKUP
    assert "<h1>Not found</h1>" in page.inner_text("#damage")
    assert (page.evaluate("window.hit"), page.locator("img").count(), page.locator("h1").count()) == (None, 0, 1)


def test_it_follows_the_colour_scheme_and_can_be_switched(page):
    def is_dark():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]) < 128

    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.click("#theme")
    assert not is_dark()


def test_it_fits_a_narrow_window(page):
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    page.set_viewport_size({"width": 1280, "height": 720})


def test_thousands_of_records_are_drawn_a_page_at_a_time_and_each_has_a_link(page, top):
    result = triage(find_records([top / "in/a-clean"]), Workers(jobs=0))
    result.records = [replace(result.records[0], id=f"r{k}") for k in range(1600)]
    (top / "large.html").write_text(render_html(result, ["in"], None), encoding="utf-8")
    page.goto((top / "large.html").as_uri())
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    page.click("#list .more")
    assert page.locator("#list .record").count() == 600
    page.evaluate("location.hash = 'r1599'")
    page.wait_for_selector("#detail h3:text-is('r1599')")
