import re

from playwright.sync_api import expect

from streamclust.dashboard.report import report_html
from tests.dashboard.crowd import crowded_view
from tests.synthetic import conversation
from tests.turns import write_session

STREAM = "<script><!-- \\1 é"


def test_a_replay_is_drawn_from_its_one_file(page, cli, tmp_path):
    session, report = write_session(tmp_path / "session", conversation(3, 5)), tmp_path / "report.html"
    (session / "003.wav").write_text("not audio")
    assert cli("replay", session, "--stream", STREAM, "--method", "vq", "--report", report).code == 1
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    expect(page.locator(".lane .turn")).to_have_count(15)
    expect(page.locator("#streams")).to_have_text(STREAM)
    expect(page.locator("#estimates")).to_contain_text("true K")
    expect(page.locator("#summary p", has_text="true K").locator("strong")).to_have_text(
        re.compile(r"^[01]\.\d\d$")
    )
    for picture in ("#candidates > svg .mark", "#map .cloud", "#speakers tr"):
        assert page.locator(picture).count() > 0
    assert page.locator("#speakers button").count() == 0
    page.locator(".lane", has_text="No label").locator(".turn").click()
    expect(page.locator("#turn")).to_contain_text("not audio that can be decoded")
    assert requests == [report.as_uri()]


def test_a_full_window_fits_a_phone_and_every_turn_is_within_reach(page, tmp_path):
    other, report = "</script><p>", tmp_path / "report.html"
    report.write_text(report_html([crowded_view(), crowded_view(other, 30, 30)]), encoding="utf-8")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report.as_uri())
    expect(page.locator("#speakers tr")).to_have_count(60)
    page.get_by_role("button", name="Earlier").click()
    expect(page.locator("#lanes-hint")).to_contain_text("Turns 2,421 to 2,460 of 2,500")
    page.locator("#lanes").press("Home")
    expect(page.locator("#turn")).to_contain_text("turn 0000")
    expect(page.locator(".turn.chosen")).to_be_in_viewport()
    page.get_by_label("Turns shown").select_option("2500")
    expect(page.locator(".lane")).to_have_count(60)
    expect(page.locator(".turn")).to_have_count(2500)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#streams").select_option(other)
    expect(page.locator(".turn")).to_have_count(30)


def test_a_report_opens_on_all_its_turns_and_gives_a_time_of_day_no_date(page, tmp_path):
    view, report = crowded_view(segments=300, speakers=30), tmp_path / "report.html"
    for number, turn in enumerate(view.turns):
        turn.time = 8 * 3600 + 10 * number + 2.5
    report.write_text(report_html([view]), encoding="utf-8")
    page.goto(report.as_uri())
    expect(page.locator(".turn")).to_have_count(300)
    page.locator("#lanes").press("Home")
    expect(page.locator("#turn")).to_contain_text("turn 0000 · 08:00:02 ·")


def test_a_report_that_cannot_be_written_is_refused_before_the_work(cli, tmp_path):
    session = write_session(tmp_path / "session", conversation(1, 1))
    outcome = cli("replay", session, "--json", "--report", tmp_path / "absent" / "report.html")
    assert (outcome.code, outcome.out) == (1, "")
    assert "cannot be written" in outcome.err
