// The live page: asks the daemon what has changed, and draws the chosen stream again when it has.

import { forgetSpeaker, mergeSpeaker, nameSpeaker, undoAction } from "./actions.js";
import { Refusal, fetchStreams, fetchView, hasToken, setToken } from "./api.js";
import { byId, html, setText } from "./dom.js";
import { offerHistory, refreshHistory } from "./history.js";
import { Pictures, chosenStream } from "./pictures.js";
import { play, stopUnlessIn } from "./player.js";

const PAUSE_MS = 500;
const REST_FACTOR = 4; // a large view is followed by a rest this many times as long as it took
const LONGEST_PAUSE_MS = 3000;

const onShown = (action) => (speaker) => action(pictures.view, speaker);
const actions = { Name: onShown(nameSpeaker), Merge: onShown(mergeSpeaker), Forget: onShown(forgetSpeaker) };
const pictures = new Pictures({ play, actions });
let drawnVersion = null;
let pressed = false; // a click is lost if its target is drawn again between press and release
let wake = () => {};

async function refresh() {
  const { streams, problems, warnings = [], command } = await fetchStreams();
  byId("sign-in").hidden = true;
  byId("welcome").hidden = streams.length > 0;
  showCommand(command);
  setText(byId("warnings"), warnings.map((warning) => `⚠ ${warning}`).join("\n"));
  showStatus(problems.length ? "warn" : "good", problems.length ? `✗ ${problems.join("; ")}` : "● Live");
  const versions = new Map(streams.map(({ stream, version }) => [stream, version]));
  const usual = versions.has(pictures.view?.stream) ? pictures.view.stream : streams.at(-1)?.stream;
  const stream = chosenStream([...versions.keys()], usual);
  if (stream === undefined) return pictures.clear();
  if (pictures.view && versions.get(stream) === drawnVersion) return;
  const view = await fetchView(stream);
  if (pressed) return;
  stopUnlessIn(view);
  pictures.draw(view);
  drawnVersion = versions.get(stream);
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
  if (error.status !== 401) {
    return showStatus("error", `✗ ${error instanceof Refusal ? error.message : "The daemon does not answer"}`);
  }
  pictures.clear();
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
addEventListener("hashchange", () => wake());
byId("dialog").addEventListener("close", () => {
  wake();
  refreshHistory();
});
byId("undo").hidden = false;
byId("undo").addEventListener("click", () => undoAction(pictures.view));
offerHistory();

for (;;) {
  const started = performance.now();
  if (!document.hidden) await refresh().catch(showFailure);
  const pause = Math.min(Math.max(PAUSE_MS, REST_FACTOR * (performance.now() - started)), LONGEST_PAUSE_MS);
  await new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, pause);
  });
}
