// The page of one speaker, or of one person over all streams.

import { forgetSpeaker, makePerson, mergeSpeaker, moveTurn, nameSpeaker, undoAction } from "./actions.js";
import { askPeople, control } from "./api.js";
import { byId, html } from "./dom.js";
import { TurnList } from "./history.js";
import { linkTo, speakerTag } from "./marks.js";
import { count, sentence, share, talkTime } from "./words.js";

const TOOLS = { Name: nameSpeaker, "Make a person": makePerson, Merge: mergeSpeaker, Forget: forgetSpeaker, Undo: undoAction };
let shown = {}; // the view and the speaker, or the person
let listed = null;

const turnList = new TurnList(byId("profile-turns"), (turn) => {
  // Only the window can change, and a later turn may have taken this one's id.
  const isIt = ({ id, speaker, time, duration }) =>
    id === turn.id && speaker === turn.speaker && (time ?? turn.time) === turn.time && Math.abs(duration - turn.duration) < 0.001;
  if (!shown.view?.turns.some(isIt)) return null;
  const button = html("button", { "aria-label": `Move ${turn.id}` }, "Move");
  button.addEventListener("click", () => moveTurn(shown.view, turn));
  return button;
});

for (const [text, act] of Object.entries(TOOLS)) {
  byId("profile-tools").appendChild(html("button", {}, text)).addEventListener("click", () => act(shown.view, shown.speaker));
}

export async function drawSpeaker(view, speaker) {
  shown = { view, speaker };
  document.title = `${speaker} on ${view.stream} · streamclust`;
  await list({ stream: view.stream, speaker });
  const known = view.speakers.find((each) => each.speaker === speaker);
  const cluster = view.clustering?.speakers.find((each) => each.speaker === speaker);
  const heir = view.clustering?.retired[speaker];
  const stream = linkTo({ stream: view.stream }, view.stream);
  if (!known) {
    const fate = heir ? ["Merged into ", linkTo({ stream: view.stream, speaker: heir }, heir)] : "The stream does not know this speaker now.";
    return fill(speaker, { Stream: stream, State: fate }, false);
  }
  const verdict = cluster && (cluster.usable ? "✓ Usable: very likely one voice." : `✗ ${sentence(cluster.reason)}`);
  const facts = {
    Stream: stream,
    State: verdict ?? (known.present ? "Not judged yet." : "Not heard lately."),
    Purity: cluster && share(cluster.purity),
    Talk: `${count(known.segments)} turns, ${talkTime(known.seconds)}`,
    Radios: radiosOf(known.radios),
    Person: known.person && [linkTo({ person: known.person }, known.person), matchFigures(known)],
  };
  fill(speakerTag(speaker, known.name), facts, true);
}

export async function drawPerson(name) {
  shown = {};
  const [{ people }] = await Promise.all([askPeople({ action: "list" }), list({ name })]);
  const person = people.find((each) => each.name === name);
  const streams = [...new Set(turnList.turns.map(({ stream }) => stream))];
  const replies = await Promise.all(streams.map((stream) => control(stream, { action: "list" })));
  const matches = replies.flatMap(({ stream, speakers }) =>
    speakers
      .filter((known) => known.person === name)
      .map((known) => html("p", {}, linkTo({ stream, speaker: known.speaker }, `${known.speaker} on ${stream}`), matchFigures(known))),
  );
  const enrolled = person ? `${talkTime(person.seconds)} of speech` : "Nobody of this name is enrolled.";
  fill(name, { Enrolled: enrolled, "Recent matches": matches.length ? matches : "None", Radios: radiosOf([]) }, false);
}

const matchFigures = ({ probability, score }) => `, with probability ${share(probability)} and score ${score.toFixed(1)}`;

function radiosOf(known) {
  const aliases = new Map(known.map((radio) => [radio, null]));
  for (const { radio_id, radio_alias } of turnList.turns) if (radio_id) aliases.set(radio_id, aliases.get(radio_id) ?? radio_alias);
  return [...aliases].map(([radio, alias]) => (alias ? `${radio} (${alias})` : radio)).join(", ");
}

async function list(query) {
  const again = listed === (listed = JSON.stringify(query));
  await (again ? turnList.refresh() : turnList.show(query));
}

function fill(title, facts, hasTools) {
  const rows = Object.entries(facts).flatMap(([term, told]) => (told ? [html("dt", {}, term), html("dd", {}, told)] : []));
  if (html("dl", {}, rows.map((row) => row.cloneNode(true))).innerHTML !== byId("facts").innerHTML) byId("facts").replaceChildren(...rows);
  byId("profile-title").replaceChildren(title);
  byId("profile-tools").hidden = !hasTools;
}
