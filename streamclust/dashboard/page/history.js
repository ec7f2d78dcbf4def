// Searches the history of every stream.

import { fetchHistory } from "./api.js";
import { byId, html, setText } from "./dom.js";
import { speakerTag } from "./marks.js";
import { clockTime } from "./words.js";

const PAGE = 50; // turns
let query = null;

export function offerHistory() {
  byId("history").hidden = false;
  byId("search").addEventListener("submit", (event) => {
    event.preventDefault();
    const { name, radio, day } = Object.fromEntries(new FormData(event.target));
    query = { action: "history", newest_first: true, limit: PAGE, name: name.trim() || null, radio: radio.trim() || null };
    if (day) {
      const start = new Date(`${day}T00:00`);
      query.since = start.getTime() / 1000;
      query.until = start.setDate(start.getDate() + 1) / 1000;
    }
    showPage(query, true);
  });
  byId("older").addEventListener("click", () => showPage(query, false));
}

/** After an action, the rows may tell of a voice that is gone. */
export const refreshHistory = () => query && showPage((query = { ...query, after: null }), true);

async function showPage(asked, afresh) {
  try {
    const { turns } = await fetchHistory(asked);
    if (asked !== query) return;
    if (afresh) byId("found").replaceChildren();
    byId("found").append(...turns.map(turnRow));
    const last = turns.at(-1);
    query = { ...asked, after: last && [last.time, last.stream, last.sequence] };
    byId("older").hidden = turns.length < PAGE;
    byId("found").parentElement.hidden = !byId("found").rows.length;
    setText(byId("search-note"), byId("found").rows.length ? "" : "No turns match.");
  } catch (error) {
    setText(byId("search-note"), `Not searched: ${error.message}`);
  }
}

function turnRow(turn) {
  const radio = [turn.radio_id, turn.radio_alias].filter(Boolean).join(" ");
  const cells = { When: clockTime(turn.time, true), Stream: turn.stream, Length: `${turn.duration.toFixed(1)} s`, Radio: radio, Segment: turn.id };
  const data = Object.entries(cells).map(([label, text]) => html("td", { "data-label": label }, text));
  return html("tr", {}, html("th", { scope: "row" }, speakerTag(turn.speaker, turn.name)), data);
}
