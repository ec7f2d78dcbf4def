// The live page: asks the daemon what has changed, and draws what the address names again when it has.

import { forgetSpeaker, mergeSpeaker, nameSpeaker, undoAction } from "./actions.js";
import { explained, fetchStreams, fetchView, hasToken, setToken } from "./api.js";
import { byId, html, setText } from "./dom.js";
import { offerSearch } from "./history.js";
import { drawOverview, drawPeople } from "./overview.js";
import { Pictures, offerStreams, placeInAddress } from "./pictures.js";
import { play, stop, stopUnlessIn } from "./player.js";
import { drawPerson, drawSpeaker } from "./profile.js";
import { offerReview } from "./review.js";
import { sentence } from "./words.js";

const PAUSE_MS = 500;
const REST_FACTOR = 4; // a large view is followed by a rest this many times as long as it took
const LONGEST_PAUSE_MS = 3000;
const PEOPLE_PAUSE_MS = 10_000; // they have no version to tell of a change

const onShown = (action) => (speaker) => action(pictures.view, speaker);
const actions = { Name: onShown(nameSpeaker), Merge: onShown(mergeSpeaker), Forget: onShown(forgetSpeaker) };
const pictures = new Pictures({ player: { play, stop }, actions });
const found = offerSearch();
const main = document.querySelector("main");
let drawn = null; // the version of what is shown
let pressed = false; // a click is lost if its target is drawn again between press and release
let woken = false;
let afterDialog = false;
let endPause = () => {};

async function refresh() {
  const address = location.hash;
  const { streams, problems, warnings = [], command } = await fetchStreams();
  if (address !== location.hash) return;
  if (!address && streams.length === 1) return location.replace(`#${new URLSearchParams({ stream: streams[0].stream })}`);
  byId("sign-in").hidden = true;
  byId("welcome").hidden = streams.length > 0;
  byId("home").hidden = !streams.length;
  showCommand(command);
  setText(byId("warnings"), warnings.map((warning) => `⚠ ${warning}`).join("\n"));
  const place = placeInAddress();
  offerStreams(streams.map(({ stream }) => stream), place.stream);
  const parts = streams.length ? await draw(place, streams, () => address === location.hash && !pressed) : [];
  if (address !== location.hash) return;
  if (parts) showOnly(parts);
  main.classList.remove("stale");
  showStatus(problems.length ? "warn" : "good", problems.length ? `✗ ${problems.join("; ")}` : "● Live");
}

/** Returns the parts of the page that are to be seen, if they have changed. */
async function draw({ stream, speaker, person }, streams, isWanted) {
  const feed = streams.find((each) => each.stream === stream);
  if (stream !== undefined && !feed) {
    setText(byId("missing"), `The daemon has no stream called “${stream}”.`);
    return ["missing"];
  }
  if (!feed) {
    document.title = person ? `${person} · streamclust` : "streamclust";
    if (!person) drawOverview(streams);
    const period = Math.floor(performance.now() / PEOPLE_PAUSE_MS);
    if (drawn !== period) await (person ? drawPerson(person) : drawPeople());
    drawn = period;
    return person ? ["profile"] : ["overview", "history"];
  }
  if (feed.version === drawn) return null;
  const view = { ...(await fetchView(stream)), feed };
  if (!isWanted()) return null;
  drawn = feed.version;
  if (speaker) {
    await drawSpeaker(view, speaker);
    return ["profile"];
  }
  stopUnlessIn(byId("chosen"), view.turns);
  offerReview(view);
  pictures.draw(view);
  return ["pictures", "history"];
}

function showOnly(parts) {
  for (const part of main.children) part.hidden = !parts.includes(part.id);
  if (!parts.includes("pictures")) pictures.clear();
}

/** Draw again at once, whether or not anything has changed. */
function wake() {
  woken = true;
  endPause();
}

function showCommand(command) {
  if (byId("command").textContent === command) return;
  const words = command.split(" ").flatMap((word) => [" ", html("span", {}, word)]);
  byId("command").replaceChildren(...words.slice(1));
}

function showStatus(tone, text) {
  byId("status").className = tone;
  setText(byId("status"), text);
}

function showFailure(error) {
  main.classList.add("stale");
  if (error.status !== 401) return showStatus("error", `✗ ${sentence(explained(error))}`);
  showOnly([]);
  drawn = null;
  showStatus("", "");
  byId("welcome").hidden = true;
  byId("sign-in").hidden = false;
  setText(byId("token-error"), hasToken() ? "That is not the token." : "");
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  wake();
});
byId("lanes").addEventListener("pointerdown", (event) => (pressed = event.button === 0));
for (const type of ["pointerup", "pointercancel", "blur"]) {
  addEventListener(type, () => (pressed = false));
}
addEventListener("hashchange", () => {
  stop();
  offerReview(null);
  showOnly([]); // one stream's figures never stand under another's name
  wake();
});
byId("stream-filter").addEventListener("input", () => endPause());
byId("dialog").addEventListener("close", () => {
  wake();
  found.refresh();
  afterDialog = true;
});
byId("undo").hidden = false;
byId("undo").addEventListener("click", () => undoAction(pictures.view));

/** The button that opened a dialog may have gone with its speaker. */
function keepFocus() {
  if (afterDialog && document.activeElement === document.body) {
    byId(pictures.view ? "speakers-title" : "profile-title").focus({ preventScroll: true });
  }
  afterDialog = false;
}

for (;;) {
  const started = performance.now();
  if (woken) [drawn, woken] = [null, false];
  if (!document.hidden) await refresh().catch(showFailure);
  if (woken) continue;
  keepFocus();
  const pause = Math.min(Math.max(PAUSE_MS, REST_FACTOR * (performance.now() - started)), LONGEST_PAUSE_MS);
  await new Promise((resolve) => {
    endPause = resolve;
    setTimeout(resolve, pause);
  });
}
