// Turns from the history as a table that can be heard, and the form that searches them.

import { explained, fetchTurns } from "./api.js";
import { byId, html, setRows, setText } from "./dom.js";
import { linkTo, speakerTag } from "./marks.js";
import { play, stopUnlessIn } from "./player.js";
import { clockTime } from "./words.js";

const PAGE = 50; // turns
const MOST = 1000; // that the daemon gives at once
const HEADINGS = ["When", "Stream", "Length", "Radio", "Segment"];

export class TurnList {
  turns = [];
  #query = null;
  #paging = null;
  #backTo = null; // the time at which the pages shown end, if there are older turns
  #rows = new Map();
  #toolOf;
  #body = html("tbody", {});
  #note = html("p", { class: "note", role: "status" });
  #host = html("div", { class: "turn-list" });
  #playAll = html("button", { hidden: "" }, "Play them in a row");
  #older = html("button", { hidden: "" }, "Older turns");

  /** `toolOf(turn)` may give a button for the turn's row. */
  constructor(box, toolOf = () => null) {
    this.#toolOf = toolOf;
    const head = html("tr", {}, ["Speaker", ...HEADINGS].map((text) => html("th", {}, text)), html("td", {}));
    box.append(this.#note, this.#playAll, this.#host, html("table", { hidden: "" }, html("thead", {}, head), this.#body), this.#older);
    this.#playAll.addEventListener("click", () => this.#play(this.turns.filter(({ playable }) => playable).reverse()));
    this.#older.addEventListener("click", () => (this.#paging = this.#load(this.turns)));
  }

  async show(query) {
    [this.#query, this.#backTo] = [query, null];
    this.#draw([]);
    setText(this.#note, "");
    await this.#load([]);
  }

  /** After a change, the rows may tell of a voice that is gone. */
  async refresh() {
    await this.#paging;
    if (this.#query) await this.#load([], true);
  }

  async #load(before, again = false) {
    const [limit, since] = again ? [MOST, this.#backTo ?? this.#query.since] : [PAGE, this.#query.since];
    const last = before.at(-1);
    const asked = (this.#query = { ...this.#query });
    try {
      const turns = await fetchTurns({ ...asked, newest_first: true, limit, since, after: last && [last.time, last.stream, last.sequence] });
      if (asked !== this.#query) return;
      if (turns.length === limit) this.#backTo = turns.at(-1).time;
      else if (!again) this.#backTo = null;
      this.#draw([...before, ...turns]);
      setText(this.#note, this.turns.length ? "" : "No turns match.");
    } catch (error) {
      setText(this.#note, `Not searched: ${explained(error)}`);
    }
  }

  /** A row that says the same stays, so that its buttons keep the focus. */
  #draw(turns) {
    const rows = new Map();
    for (const turn of (this.turns = turns)) {
      const key = this.#keyOf(turn);
      rows.set(key, this.#rows.get(key) ?? this.#row(turn));
    }
    setRows(this.#body, [...rows.values()]);
    this.#rows = rows;
    this.#body.parentElement.hidden = !turns.length;
    this.#playAll.hidden = !turns.some(({ playable }) => playable);
    this.#older.hidden = this.#backTo === null;
    stopUnlessIn(this.#host, turns);
  }

  #play(turns) {
    play(this.#host, turns, (turn) => {
      for (const [key, row] of this.#rows) row.classList.toggle("playing", key === (turn && this.#keyOf(turn)));
    });
  }

  #keyOf(turn) {
    return JSON.stringify([turn.stream, turn.sequence, turn.speaker, turn.name, turn.playable, Boolean(this.#toolOf(turn))]);
  }

  #row(turn) {
    const { stream, speaker, id } = turn;
    const radio = [turn.radio_id, turn.radio_alias].filter(Boolean).join(" ");
    const texts = [clockTime(turn.time, true), stream, `${turn.duration.toFixed(1)} s`, radio, id];
    const hear = turn.playable ? html("button", { "aria-label": `Play ${id}` }, "Play") : html("span", { class: "hint" }, "no audio");
    if (turn.playable) hear.addEventListener("click", () => this.#play([turn]));
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, linkTo({ stream, speaker }, speakerTag(speaker, turn.name))),
      texts.map((text, index) => html("td", { "data-label": HEADINGS[index] }, text)),
      html("td", {}, html("div", { class: "tools" }, hear, this.#toolOf(turn))),
    );
  }
}

export function offerSearch() {
  const found = new TurnList(byId("history"));
  byId("search").addEventListener("submit", (event) => {
    event.preventDefault();
    const { since, until, ...texts } = Object.fromEntries(new FormData(event.target));
    const given = Object.entries(texts).map(([field, text]) => [field, text.trim() || null]);
    const seconds = (text) => (text ? new Date(text).getTime() / 1000 : null);
    found.show({ ...Object.fromEntries(given), since: seconds(since), until: seconds(until) });
  });
  return found;
}
