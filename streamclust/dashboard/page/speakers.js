// The table of speakers. Rows last from one view to the next, so that a button keeps the focus.

import { byId, html, setRows, setText } from "./dom.js";
import { linkTo, speakerNumber, speakerTag } from "./marks.js";
import { count, naturalOrder, share, talkTime } from "./words.js";

const COLUMNS = ["Turns", "Talk time", "Purity", "One voice?", "Radios"];
const SHOWN_RADIOS = 4;

/** `actions` maps a button's text to a function of the speaker's id. */
export function drawSpeakers(body, view, actions) {
  const clusters = new Map(view.clustering?.speakers.map((cluster) => [cluster.speaker, cluster]));
  const purity = ({ speaker }) => clusters.get(speaker)?.purity ?? 2;
  const order = {
    id: (a, b) => b.present - a.present,
    name: (a, b) => !a.name - !b.name || naturalOrder(a.name ?? "", b.name ?? ""),
    talk: (a, b) => b.seconds - a.seconds,
    purity: (a, b) => purity(a) - purity(b),
  }[byId("speaker-order").value];
  const sought = byId("speaker-filter").value.trim().toLowerCase();
  const speakers = view.speakers
    .filter(({ speaker, name, radios }) => [speaker, name, ...radios].some((text) => text?.toLowerCase().includes(sought)))
    .sort((a, b) => order(a, b) || speakerNumber(a.speaker) - speakerNumber(b.speaker));
  const rows = new Map([...body.rows].map((row) => [row.dataset.speaker, row]));
  const shown = speakers.map((known) => {
    const row = rows.get(known.speaker) ?? speakerRow(known.speaker, actions);
    fillRow(row, known, clusters.get(known.speaker), view.feed && view.stream);
    return row;
  });
  setRows(body, shown);
}

function speakerRow(speaker, actions) {
  const buttons = Object.entries(actions).map(([text, act]) => {
    const button = html("button", { "aria-label": `${text} ${speaker}` }, text);
    button.addEventListener("click", () => act(speaker));
    return button;
  });
  const cells = COLUMNS.map((label) => html("td", { "data-label": label }));
  const tools = html("td", {}, buttons.length && html("div", { class: "tools" }, buttons));
  return html("tr", { "data-speaker": speaker }, html("th", { scope: "row" }), cells, tools);
}

/** With `stream`, the name leads to the speaker's page. */
function fillRow(row, known, cluster, stream) {
  const [head, turns, talk, purity, oneVoice, radios] = row.cells;
  const more = known.radios.length - SHOWN_RADIOS;
  const unjudged = known.present ? "not judged yet" : "not heard lately";
  const tag = speakerTag(known.speaker, known.name);
  const shown = stream ? linkTo({ stream, speaker: known.speaker }, tag) : tag;
  if (!head.firstChild?.isEqualNode(shown)) head.replaceChildren(shown);
  setText(turns, count(known.segments));
  setText(talk, talkTime(known.seconds));
  setText(purity, cluster ? share(cluster.purity) : "");
  setText(oneVoice, cluster ? (cluster.usable ? "✓ very likely" : "? unsure") : unjudged);
  oneVoice.title = cluster?.reason ?? "";
  oneVoice.className = cluster ? (cluster.usable ? "good" : "warn") : "";
  const heardOn = known.radios.slice(0, SHOWN_RADIOS).join(", ") + (more > 0 ? ` and ${more} more` : "");
  setText(radios, heardOn || "–");
}
