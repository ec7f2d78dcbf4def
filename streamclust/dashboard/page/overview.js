// All streams at a glance, those in trouble first, and the people whom they look for.

import { askPeople, explained } from "./api.js";
import { byId, hint, html, setRows, setText } from "./dom.js";
import { linkTo } from "./marks.js";
import { feedTrouble } from "./summary.js";
import { count, naturalOrder, sentence, share, talkTime } from "./words.js";

const LABELS = ["Last hour", "Last heard", "Speakers", "K", "State"];

export function drawOverview(streams) {
  const sought = byId("stream-filter").value.trim().toLowerCase();
  const shown = streams
    .filter(({ stream }) => stream.toLowerCase().includes(sought))
    .sort((a, b) => !feedTrouble(a) - !feedTrouble(b) || naturalOrder(a.stream, b.stream));
  const body = byId("stream-rows");
  const rows = new Map([...body.rows].map((row) => [row.dataset.stream, row]));
  const filled = shown.map((each) => {
    const row = rows.get(each.stream) ?? streamRow(each.stream);
    const [tone, state] = stateOf(each);
    const speakers = `${count(each.usable_speakers)} of ${count(each.speakers)} trusted`;
    const k = each.speakers ? share(each.quality.k) : "–";
    [count(each.last_hour), ago(each.heard), speakers, k, state].forEach((text, place) => setText(row.cells[place + 1], text));
    row.lastChild.className = tone;
    return row;
  });
  setRows(body, filled);
}

export async function drawPeople() {
  const { people, error } = await askPeople({ action: "list" }).catch((error) => ({ error }));
  if (error) return byId("people").replaceChildren(hint(`Not listed: ${explained(error)}`));
  const links = people.map(({ name }) => linkTo({ person: name }, name));
  const none = hint("Nobody yet. Make a person on a speaker's page, and every stream will look for that voice.");
  byId("people").replaceChildren(...(links.length ? links : [none]));
}

const streamRow = (stream) =>
  html(
    "tr",
    { "data-stream": stream },
    html("th", { scope: "row" }, linkTo({ stream }, stream)),
    LABELS.map((label) => html("td", { "data-label": label })),
  );

function stateOf(stream) {
  if (feedTrouble(stream)) return ["error", `✗ ${sentence(feedTrouble(stream))}`];
  if (!stream.quality) return ["", "Listening"];
  return stream.quality.usable ? ["good", "✓ Usable"] : ["warn", `✗ ${sentence(stream.quality.reason)}`];
}

function ago(time) {
  if (time === null) return "not since the start";
  const seconds = Date.now() / 1000 - time;
  return seconds < 60 ? "just now" : `${talkTime(60 * Math.floor(seconds / 60)).replace(" 0 s", "")} ago`;
}
