"""The live page in a browser, on `streamclust serve` and mosquitto."""

import re
import shlex
from base64 import b64encode

from playwright.sync_api import expect

from streamclust.audio.wav import wav_bytes
from tests.synthetic import conversation
from tests.turns import TURN_SECONDS

MARKUP = '<img src=x onerror="alert(1)"> & Co'
HAS_PLAYED = "audio => new Promise(done => { audio.ontimeupdate = () => done(audio.duration) })"


def address(daemon):
    daemon.wait_for_log("event=dashboard")
    return re.search(r"url=(\S+)", daemon.log)[1]


def test_lanes_appear_and_a_turn_is_played_and_speakers_are_managed(page, broker, subscriber, serve):
    daemon = serve("--http", "127.0.0.1:0")
    page.goto(address(daemon))
    expect(page.get_by_text("No audio has arrived yet")).to_be_visible()
    command = shlex.split(page.locator("#command").inner_text())
    assert "send" in command and command[command.index("--broker") + 1] == broker.url
    assert page.request.get(address(daemon) + "healthz").status == 200

    clustering = subscriber.send_turns("fire <b>", conversation(voices=3, turns_each=5))
    first, second, third = (clustering["labels"][id] for id in ("0-0", "1-1", "2-2"))
    expect(page.locator(".lane .turn")).to_have_count(15)
    expect(page.locator(".lane")).to_have_count(len(clustering["speakers"]))
    expect(page.locator("#summary")).to_contain_text(
        "Usable" if clustering["quality"]["usable"] else "Not usable"
    )
    expect(page.locator("#streams")).to_have_text("fire <b>")

    player = page.locator("#player")
    page.locator(".lane", has=page.get_by_text(first, exact=True)).locator(".turn").first.click()
    assert player.evaluate(HAS_PLAYED) == TURN_SECONDS
    expect(page.locator("#turn")).to_contain_text("turn 0-0")

    page.keyboard.press("ArrowRight")
    expect(page.locator("#turn")).to_contain_text("turn 1-1")
    with page.expect_response("**/segments/1-1.wav") as heard:
        page.keyboard.press("Enter")
    assert heard.value.ok

    page.get_by_role("button", name=f"Name {first}", exact=True).press("Enter")
    page.keyboard.insert_text("x" * 200)
    page.keyboard.press("Enter")
    expect(page.locator("#dialog .error")).to_contain_text("128 characters")
    page.get_by_role("textbox", name="Name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".lane bdi").first).to_have_text(MARKUP)
    expect(page.get_by_role("button", name=f"Name {first}", exact=True)).to_be_focused()
    assert page.locator("img").count() == 0
    subscriber.wait("/clustering", where=lambda event: MARKUP in [each["name"] for each in event["speakers"]])

    page.get_by_role("button", name=f"Merge {third}", exact=True).click()
    page.get_by_label("Into").select_option(first)
    page.locator("#dialog").get_by_role("button", name="Merge").click()
    expect(page.locator("#dialog")).to_contain_text("plainly different voices")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.get_by_role("button", name="Merge all the same").click()
    expect(page.locator(".lane")).to_have_count(len(clustering["speakers"]) - 1)

    expect(player).to_be_visible()
    page.get_by_role("button", name=f"Forget {second}", exact=True).click()
    page.locator("#dialog").get_by_role("button", name="Forget").click()
    expect(page.locator(".lane")).to_have_count(len(clustering["speakers"]) - 2)
    expect(player).to_be_hidden()

    broker.stop()
    expect(page.locator("#status")).to_contain_text("the broker is not connected")
    assert daemon.stop() == 0
    expect(page.locator("#status")).to_contain_text("The daemon does not answer")


def test_an_alias_is_offered_the_history_is_searched_and_a_naming_is_undone(page, broker, subscriber, serve):
    page.goto(address(serve("--http", "127.0.0.1:0")))
    for number, (voice, samples) in enumerate(conversation(voices=2, turns_each=5)):
        radio = {"radio_id": 7000 + voice, "radio_alias": f"Engine <{voice}>"}
        audio = b64encode(wav_bytes(samples)).decode()
        subscriber.publish("streamclust/fire/segment", {"audio_base64": audio, "id": f"t{number}", **radio})
    speaker = subscriber.wait("/turn", 10)[1]["speaker"]
    page.get_by_role("button", name=f"Name {speaker}", exact=True).click()
    page.get_by_role("button", name="Use its radio's alias: Engine <1>").click()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#speakers")).to_contain_text("Engine <1>")

    page.get_by_label("Who").fill("engine <1>")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#history [data-label=Segment]")).to_have_text(["t9", "t7", "t5", "t3", "t1"])
    page.get_by_role("button", name="Undo the last change").click()
    page.locator("#dialog").get_by_role("button", name="Undo").click()
    expect(page.locator("#history .note")).to_have_text("No turns match.")
    expect(page.locator("#speakers")).not_to_contain_text("Engine")


def test_the_page_asks_for_the_token(page, broker, serve, tmp_path):
    token = "0123456789abcdef"
    (tmp_path / "token").write_bytes(f"\ufeff{token}\r\n".encode())
    daemon = serve("--http", "127.0.0.1:0", "--http-token-file", tmp_path / "token")
    assert page.goto(address(daemon)).status == 401
    for typed, shown in (("wrong", "That is not the token."), (token, "No audio has arrived yet")):
        page.get_by_label("Token").fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_text(shown)).to_be_visible()
    assert token not in daemon.log
