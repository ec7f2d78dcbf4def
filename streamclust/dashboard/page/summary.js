// Whether the clustering can be used, why not, and the main figures.

import { html } from "./dom.js";
import { count, lowShare, share } from "./words.js";

export function drawSummary(box, view) {
  const labelled = view.turns.filter((turn) => turn.speaker);
  const quality = view.clustering?.speakers.length ? view.clustering.quality : null;
  const figure = (value, meaning) => html("p", {}, html("strong", {}, value), html("span", { class: "hint" }, meaning));
  const tally = (number, noun) => figure(count(number), number === 1 ? noun : `${noun}s`);
  const [tone, headline, why] = verdictOf(view);
  box.replaceChildren(
    html("p", { class: "verdict" }, html("strong", { class: tone }, headline), why),
    figure(quality ? share(quality.k) : "–", "estimated K"),
    figure(quality ? lowShare(quality.k_low) : "–", "lower bound"),
    tally(view.speakers.filter(({ present }) => present).length, "speaker"),
    tally(labelled.length, "turn"),
  );
}

function verdictOf({ clustering, turns, min_k }) {
  if (clustering?.quality.usable) {
    return ["good", "✓ Usable", `K is very likely ${min_k} or more. At 1, labels and people match one to one.`];
  }
  if (!clustering && turns.some((turn) => turn.speaker)) {
    return ["", "Listening", "The first clustering comes after a few turns."];
  }
  const reason = clustering?.quality.reason ?? `nothing could be labelled: ${turns.at(-1)?.reason ?? "no speech"}`;
  return ["warn", "✗ Not usable", `${reason[0].toUpperCase()}${reason.slice(1)}.`];
}
