// Plays two turns and asks whether they are one voice. Their labels are not shown, so as not to lead the ear.

import { control, explained, fetchQuestion } from "./api.js";
import { byId, setText } from "./dom.js";
import { play, stop, stopUnlessIn } from "./player.js";
import { count, sentence } from "./words.js";

const ANSWERS = { s: true, d: false, k: null };
const INVITATION = "Say whether two turns are one voice. Each answer corrects the labels.";
let stream = null;
let asked = null; // the two turns

/** Starts afresh on another stream's view or none, and when a turn that is asked about has gone. */
export function offerReview(view) {
  const kept = ({ id }) => view.turns.some((turn) => turn.id === id && turn.playable);
  stopUnlessIn(byId("review"), view?.turns ?? []);
  if (view?.stream === stream && (!asked || asked.every(kept))) return;
  [stream, asked] = [view?.stream, null];
  show(INVITATION);
  setText(byId("agreement"), "");
}

function show(note) {
  setText(byId("review-note"), note);
  byId("asking").hidden = !asked;
  byId("start-review").hidden = Boolean(asked);
}

async function goOn(answer) {
  const on = stream;
  asked = null; // a second press must not answer the next question unheard
  stop();
  byId("review").focus({ preventScroll: true });
  try {
    if (answer) await control(on, answer);
    const { segments, answered, agreed } = await fetchQuestion(on);
    if (on !== stream) return;
    asked = segments?.map((id) => ({ stream, id }));
    setText(byId("agreement"), answered ? `The labels agreed with ${count(agreed)} of your ${count(answered)} answers.` : "");
    show(asked ? `Are turns ${segments.join(" and ")} one voice?` : "There is nothing worth asking about the turns whose audio is kept.");
    if (asked) play(byId("review"), asked);
  } catch (error) {
    if (on === stream) show(sentence(explained(error)));
  }
}

function press(key) {
  if (!asked) return;
  if (key in ANSWERS) goOn({ action: "answer", segments: asked.map(({ id }) => id), same: ANSWERS[key] });
  else if (key === "1" || key === "2") play(byId("review"), [asked[key - 1]]);
}

byId("review").hidden = false;
byId("start-review").addEventListener("click", () => goOn());
byId("asking").addEventListener("click", (event) => press(event.target.closest("button")?.dataset.key));
byId("review").addEventListener("keydown", (event) => {
  if (!(event.repeat || event.altKey || event.ctrlKey || event.metaKey)) press(event.key.toLowerCase());
});
