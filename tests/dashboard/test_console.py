"""An operator's jobs over several streams, in a browser, from an empty start and again after a restart."""

import base64
import itertools
import re
import signal

from playwright.sync_api import expect

from tests.dashboard.test_page import HAS_PLAYED, address
from tests.synthetic import conversation, turn, turn_wav
from tests.turns import TURN_SECONDS


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def find_trouble(page, subscriber):
    for _ in range(3):
        subscriber.publish("streamclust/police/audio", b"not audio")
    page.get_by_role("link", name="All streams").click()
    expect(page.locator("#stream-rows th")).to_have_text(["police", "fire"])
    expect(page.locator("#stream-rows tr").first).to_contain_text(
        "The last 3 segments were rejected: not audio"
    )
    expect(page.locator("#stream-rows tr").last).to_contain_text(re.compile(r"\d of \d trusted"))
    page.get_by_role("link", name="police").click()
    expect(page.locator("#summary")).to_contain_text("Audio is not getting in")


def hear_a_person(page, speaker):
    page.get_by_role("link", name="All streams").click()
    page.locator("#people").get_by_role("link", name="Engine <4>").click()
    expect(page.locator("#facts")).to_contain_text(
        re.compile(rf"{speaker} on fire, with probability [01]\.\d\d")
    )
    rows = page.locator("#profile-turns tbody tr")
    expect(rows).to_have_count(12)
    button(page, "Play them in a row").click()
    expect(rows.last).to_have_class("playing")
    assert page.locator("#player").evaluate(HAS_PLAYED) == TURN_SECONDS
    page.locator("#player").evaluate("audio => { audio.currentTime = audio.duration }")
    expect(rows.nth(10)).to_have_class("playing")
    page.get_by_role("link", name=f"{speaker} on fire").click()


def move_and_undo(page):
    expect(page.locator("#facts")).to_contain_text("Usable: very likely one voice")
    button(page, "Move 0-0").click()
    expect(page.locator("#dialog")).to_contain_text("On the stream fire")
    page.locator("#dialog").get_by_label("To").select_option("new")
    page.locator("#dialog").get_by_role("button", name="Move").click()
    expect(button(page, "Move 0-0")).to_have_count(0)
    expect(page.locator("#profile-title")).to_be_focused()
    button(page, "Undo").click()
    page.locator("#dialog").get_by_role("button", name="Undo").click()
    expect(button(page, "Move 0-0")).to_be_visible()


def test_trouble_is_found_and_a_person_is_made_heard_and_corrected(page, broker, subscriber, serve, tmp_path):
    options = "--http", "127.0.0.1:0", "--record", tmp_path / "recorded"
    daemon = serve(*options)
    page.goto(address(daemon))
    speaker = subscriber.send_turns("fire", conversation(3, 6))["labels"]["0-0"]
    page.locator("#speakers").get_by_role("link", name=speaker).click()
    button(page, "Make a person").click()
    page.get_by_role("textbox", name="Name").fill("Engine <4>")
    button(page, "Save").click()
    expect(page.locator("#profile-title")).to_contain_text("Engine <4>")
    subscriber.send_turns(
        "police", [(voice, turn(voice, number)) for number in range(6, 12) for voice in (0, 3)]
    )
    for restarted in False, True:
        if restarted:
            assert daemon.stop() == 0
            page.goto(address(serve(*options)))
        find_trouble(page, subscriber)
        hear_a_person(page, speaker)
        move_and_undo(page)


def test_a_review_mends_a_wrong_merge_by_one_key_and_keeps_count(page, broker, subscriber, serve, tmp_path):
    options = "--http", "127.0.0.1:0", "--record", tmp_path / "recorded"
    daemon = serve(*options)
    page.goto(address(daemon))
    labels = subscriber.send_turns("fire", conversation(3, 5))["labels"]
    wrong = {"action": "assign", "segments": ["0-0", "0-3"], "to": "new"}
    assert page.request.post(address(daemon) + "api/control?stream=fire", data=wrong).ok
    expect(page.locator(".lane")).to_have_count(4)
    button(page, "Start the review").click()
    expect(page.locator("#review-note")).to_have_text(re.compile(r"Are turns 0-\d+ and 0-\d+ one voice\?"))
    assert page.locator("#review #player").evaluate(HAS_PLAYED) == TURN_SECONDS
    page.keyboard.press("s")
    expect(page.locator("#agreement")).to_have_text("The labels agreed with 0 of your 1 answers.")
    expect(page.locator(".lane")).to_have_count(len(set(labels.values())))
    assert daemon.stop() == 0
    page.goto(address(serve(*options)))
    button(page, "Start the review").click()
    expect(page.locator("#agreement")).to_have_text("The labels agreed with 0 of your 1 answers.")


def test_the_page_never_shows_one_stream_for_another(page, broker, subscriber, serve):
    daemon = serve("--http", "127.0.0.1:0")
    page.goto(address(daemon))
    subscriber.send_turns("fire", conversation(2, 4))
    expect(page.locator(".turn")).to_have_count(8)
    subscriber.send_turns("police", conversation(3, 4))
    page.reload()
    expect(page.locator("#streams")).to_have_value("fire")
    expect(page.locator(".turn")).to_have_count(8)
    page.goto(address(daemon) + "#stream=ems")
    expect(page.locator("#missing")).to_have_text("The daemon has no stream called “ems”.")
    expect(page.locator("#pictures")).to_be_hidden()
    page.go_back()
    expect(page.locator("#pictures")).to_be_visible()
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        page.locator("#streams").select_option("police")
        expect(page.locator("#status")).to_contain_text("The daemon does not answer")
        expect(page.locator("#pictures")).to_be_hidden()
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    expect(page.locator(".turn")).to_have_count(12)


def test_lanes_hold_still_under_the_pointer_and_rejections_outlast_the_speakers(
    page, broker, subscriber, serve
):
    page.goto(address(serve("--http", "127.0.0.1:0")))
    speaker = subscriber.send_turns("fire", conversation(1, 4))["labels"]["0-0"]
    expect(page.locator(".turn")).to_have_count(4)
    page.locator(".turn").first.click()
    expect(page.locator("#player")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#player")).to_be_hidden()

    subscriber.publish("streamclust/fire/audio", b"not audio")
    page.wait_for_function(
        "() => document.querySelector('#lanes-hint').textContent.startsWith('Turns 1 to 4 of 5')"
    )
    page.mouse.move(0, 0)
    expect(page.locator(".lane", has_text="No label").locator(".turn.silent")).to_have_count(1)
    page.get_by_label("Filter speakers").fill("nobody")
    expect(page.locator("#speakers tr")).to_have_count(0)
    page.get_by_label("Filter speakers").fill(speaker.lower())
    button(page, f"Forget {speaker}").click()
    page.locator("#dialog").get_by_role("button", name="Forget").click()
    page.mouse.move(0, 0)
    expect(page.locator("#speakers-title")).to_be_focused()
    subscriber.publish("streamclust/fire/audio", b"nor this")
    expect(page.locator(".lane")).to_have_text(["No label"])
    expect(page.locator(".turn")).to_have_count(2)


def test_speakers_are_sorted_by_talk_and_by_name(page, broker, subscriber, serve):
    page.goto(address(serve("--http", "127.0.0.1:0")))
    spoken = [(voice, turn(voice, number)) for number in range(6) for voice in range(3) if number < 4 + voice]
    labels = subscriber.send_turns("fire", spoken)["labels"]
    quiet, middling, talkative = (labels[f"{voice}-{voice}"] for voice in range(3))
    for speaker, name in (middling, "Engine 9"), (quiet, "Engine 10"):
        assert subscriber.ask("fire", action="name", speaker=speaker, name=name)["ok"]
    for order, speakers in {
        "Most talk first": [talkative, middling, quiet],
        "By name": [middling, quiet, talkative],
        "By id": [quiet, middling, talkative],
    }.items():
        page.get_by_label("Order of speakers").select_option(label=order)
        expect(page.locator("#speakers th")).to_contain_text(speakers)


def test_the_history_is_searched_by_stream_and_by_the_browsers_time(page, broker, subscriber, serve):
    page.goto(address(serve("--http", "127.0.0.1:0")))
    noon = page.evaluate("new Date('2027-01-15T12:00').getTime() / 1000")
    for stream, hour in itertools.product(["fire", "police"], range(3)):
        audio = base64.b64encode(turn_wav(0, hour)).decode()
        fields = {"audio_base64": audio, "id": f"{stream}{hour}", "time": noon + 3600 * hour}
        subscriber.publish(f"streamclust/{stream}/segment", fields)
    subscriber.wait("/label", 6)
    search, found = page.locator("#search"), page.locator("#history td[data-label=Segment]")
    for field, text, ids in [
        ("From", "2027-01-15T13:00", ["police2", "fire2", "police1", "fire1"]),
        ("On", " fire ", ["fire2", "fire1"]),
        ("Until", "2027-01-15T14:00", ["fire1"]),
    ]:
        search.get_by_label(field, exact=True).fill(text)
        button(page, "Search").click()
        expect(found).to_have_text(ids)
