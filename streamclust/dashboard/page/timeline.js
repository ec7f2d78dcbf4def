// Which turns the lanes show, and which one is chosen, by pointer or by keyboard.

import { byId, setText } from "./dom.js";
import { drawAxis, drawLanes, isCorrected, layOut } from "./lanes.js";
import { namesOf } from "./marks.js";
import { clockTime, count, share } from "./words.js";

export class Timeline {
  #view = null;
  #bars = [];
  #last = null; // the last turn shown, or null to follow the newest
  #chosen = null;
  #play;

  /** `play(stream, turn)` is left out where there is no audio. */
  constructor(play) {
    this.#play = play;
    if (matchMedia("(max-width: 700px)").matches) byId("span").selectedIndex = 0;
    byId("span").addEventListener("change", () => this.draw(this.#view));
    byId("earlier").addEventListener("click", () => this.#showUpTo(this.#end - this.#span));
    byId("later").addEventListener("click", () => this.#showUpTo(this.#end + this.#span));
    byId("lanes").addEventListener("keydown", (event) => this.#onKey(event));
  }

  draw(view) {
    if (view.stream !== this.#view?.stream) this.#last = this.#chosen = null;
    this.#view = view;
    const [start, end, total] = [Math.max(0, this.#end - this.#span), this.#end, view.turns.length];
    this.#bars = layOut(view.turns.slice(start, end));
    drawLanes(byId("lanes"), this.#bars, namesOf(view), (turn) => this.#choose(turn, true));
    drawAxis(byId("axis"), this.#bars);
    byId("earlier").setAttribute("aria-disabled", start === 0);
    byId("later").setAttribute("aria-disabled", end === total);
    const range = end - start < total ? `Turns ${count(start + 1)} to ${count(end)} of ${count(total)}. ` : "";
    const use = this.#play ? "Click a turn to hear it, or use the arrow keys and Enter." : "Click a turn, or use the arrow keys.";
    setText(byId("lanes-hint"), `${range}${use} A hollow turn was corrected. Long pauses are shortened.`);
    this.#showChosen();
  }

  get #span() {
    return Number(byId("span").value);
  }

  get #end() {
    const total = this.#view.turns.length;
    return this.#last ? Math.min(total, Math.max(this.#indexOf(this.#last) + 1, this.#span)) : total;
  }

  /** Every view brings new objects, and an id alone may have been used twice. */
  #indexOf(wanted) {
    return this.#view.turns.findLastIndex(({ id, time }) => id === wanted?.id && time === wanted.time);
  }

  #showUpTo(end) {
    const { turns } = this.#view;
    const bounded = Math.max(end, this.#span);
    this.#last = bounded < turns.length ? turns[bounded - 1] : null;
    this.draw(this.#view);
  }

  #choose(turn, play) {
    this.#chosen = turn;
    const index = this.#indexOf(turn);
    if (index >= this.#end) this.#showUpTo(index + 1);
    else if (index < this.#end - this.#span) this.#showUpTo(index + this.#span);
    this.#showChosen()?.scrollIntoView({ block: "nearest" });
    if (play) this.#play?.(this.#view.stream, turn);
  }

  #showChosen() {
    const turn = this.#view.turns[this.#indexOf(this.#chosen)];
    const element = this.#bars.find((bar) => bar.turn === turn)?.element;
    byId("lanes").querySelector(".chosen")?.classList.remove("chosen");
    element?.classList.add("chosen");
    setText(byId("turn"), turn ? describeTurn(turn, namesOf(this.#view), Boolean(this.#play)) : "");
    return element;
  }

  #onKey(event) {
    const { turns } = this.#view;
    const at = this.#indexOf(this.#chosen);
    const moved = (step) => (at < 0 ? this.#end - 1 : at + step);
    const targets = { ArrowLeft: moved(-1), ArrowRight: moved(1), Home: 0, End: turns.length - 1 };
    const plays = event.key === "Enter" || event.key === " ";
    if (event.altKey || event.ctrlKey || event.metaKey || !(plays || event.key in targets)) return;
    event.preventDefault();
    const turn = turns[plays ? moved(0) : targets[event.key]];
    if (turn) this.#choose(turn, plays);
  }
}

function describeTurn(turn, names, hasAudio) {
  const sure = turn.confidence === null ? "" : `confidence ${share(turn.confidence)}`;
  const parts = [
    turn.speaker ? (names.get(turn.speaker) ?? turn.speaker) : `No label: ${turn.reason}`,
    `turn ${turn.id}`,
    clockTime(turn.time, true),
    turn.duration !== null && `${turn.duration.toFixed(1)} s`,
    turn.radio_id && `radio ${turn.radio_id}`,
    isCorrected(turn) ? `first labelled ${turn.first_speaker}` : sure,
    hasAudio && !turn.playable && "its audio is not kept",
  ];
  return parts.filter(Boolean).join(" · ");
}
