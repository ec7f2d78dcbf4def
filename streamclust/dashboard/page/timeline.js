// Which turns the lanes show, and which one is chosen, by pointer or by keyboard.

import { byId, setText } from "./dom.js";
import { drawAxis, drawLanes, isCorrected, layOut } from "./lanes.js";
import { namesOf } from "./marks.js";
import { clockTime, count, share } from "./words.js";

const HOLD_MS = 5000; // after the pointer last moved over the lanes

export class Timeline {
  #view = null;
  #bars = [];
  #last = null; // the last turn shown, or null to follow the newest
  #chosen = null;
  #lanes = [];
  #held = null; // the last turn shown when the pointer came: nothing moves under someone who is aiming
  #release;
  #player;

  /** `player` is left out where there is no audio. */
  constructor(player) {
    this.#player = player;
    if (matchMedia("(max-width: 700px)").matches) byId("span").selectedIndex = 0;
    else if (!player) byId("span").value = "Infinity";
    byId("lanes").addEventListener("pointermove", (event) => event.pointerType === "mouse" && this.#hold());
    byId("lanes").addEventListener("pointerleave", () => this.#letGo());
    byId("span").addEventListener("change", () => this.draw(this.#view));
    byId("earlier").addEventListener("click", () => this.#showUpTo(this.#end - this.#span));
    byId("later").addEventListener("click", () => this.#showUpTo(this.#end + this.#span));
    byId("lanes").addEventListener("keydown", (event) => this.#onKey(event));
  }

  draw(view) {
    if (view.stream !== this.#view?.stream) this.#last = this.#held = this.#chosen = null;
    this.#view = view;
    const [start, end, total] = [Math.max(0, this.#end - this.#span), this.#end, view.turns.length];
    this.#bars = layOut(view.turns.slice(start, end));
    const kept = this.#held ? this.#lanes : [];
    this.#lanes = drawLanes(byId("lanes"), this.#bars, namesOf(view), kept, (turn) => this.#choose(turn, true));
    const silent = this.#bars.filter(({ turn }) => this.#player && !turn.playable);
    for (const { element } of silent) element.classList.add("silent");
    drawAxis(byId("axis"), this.#bars);
    byId("earlier").setAttribute("aria-disabled", start === 0);
    byId("later").setAttribute("aria-disabled", end === total);
    const range = end - start < total ? `Turns ${count(start + 1)} to ${count(end)} of ${count(total)}. ` : "";
    const faint = silent.length ? " A faint one has no audio kept." : "";
    const use = this.#player ? "Click a turn to hear it, or use the arrow keys and Enter." : "Click a turn, or use the arrow keys.";
    setText(byId("lanes-hint"), `${range}${use} A hollow turn was corrected.${faint} Long pauses are shortened.`);
    this.#showChosen();
  }

  #hold() {
    this.#held ??= this.#bars.at(-1)?.turn;
    clearTimeout(this.#release);
    this.#release = setTimeout(() => this.#letGo(), HOLD_MS);
  }

  #letGo() {
    if (!this.#held) return;
    this.#held = null;
    this.draw(this.#view);
  }

  get #span() {
    return Math.min(Number(byId("span").value), this.#view.turns.length);
  }

  get #end() {
    const total = this.#view.turns.length;
    if (!this.#last && this.#indexOf(this.#held) >= 0) return this.#indexOf(this.#held) + 1;
    return this.#last ? Math.min(total, Math.max(this.#indexOf(this.#last) + 1, this.#span)) : total;
  }

  /** Every view brings new objects, and an id alone may have been used twice. */
  #indexOf(wanted) {
    return this.#view.turns.findLastIndex(({ id, time }) => id === wanted?.id && time === wanted.time);
  }

  #showUpTo(end) {
    const { turns } = this.#view;
    this.#held = null;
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
    this.#player?.stop();
    if (play && turn.playable) this.#player?.play(byId("chosen"), [{ stream: this.#view.stream, id: turn.id }]);
  }

  #showChosen() {
    const turn = this.#view.turns[this.#indexOf(this.#chosen)];
    const element = this.#bars.find((bar) => bar.turn === turn)?.element;
    byId("lanes").querySelector(".chosen")?.classList.remove("chosen");
    element?.classList.add("chosen");
    setText(byId("turn"), turn ? describeTurn(turn, namesOf(this.#view), Boolean(this.#player)) : "");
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
