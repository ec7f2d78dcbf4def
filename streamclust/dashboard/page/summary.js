// Whether the clustering can be used, why not, and the main figures.

import { html } from "./dom.js";
import { count, lowShare, sentence, share } from "./words.js";

const MANY_REJECTED = 3; // in a row
const NEARLY_RIGHT = 0.95; // K, at which errors are too few to describe
const PLAIN_LEAN = 0.03; // between the two purities

/** Of a stream as the daemon lists it; empty if all is well. */
export const feedTrouble = (feed) =>
  feed?.rejected >= MANY_REJECTED ? `the last ${count(feed.rejected)} segments were rejected: ${feed.problem}` : "";

export function drawSummary(box, view) {
  const labelled = view.turns.filter((turn) => turn.speaker);
  const quality = view.clustering?.speakers.length ? view.clustering.quality : null;
  const figure = (value, meaning) => html("p", {}, html("strong", {}, value), html("span", { class: "hint" }, meaning));
  const tally = (number, noun) => figure(count(number), number === 1 ? noun : `${noun}s`);
  const [tone, headline, why] = verdictOf(view);
  const trusted = view.clustering?.speakers.filter(({ usable }) => usable).length ?? 0;
  const trueK = view.estimates.at(-1)?.true_k ?? null;
  box.replaceChildren(
    html("p", { class: "verdict" }, html("strong", { class: tone }, headline), why, quality && ` ${leanOf(quality)}`),
    ...(trueK === null ? [] : [figure(share(trueK), "true K")]),
    figure(quality ? share(quality.k) : "–", "estimated K"),
    figure(quality ? lowShare(quality.k_low) : "–", "lower bound"),
    tally(view.speakers.filter(({ present }) => present).length, "speaker"),
    figure(count(trusted), "can be trusted"),
    tally(labelled.length, "turn"),
  );
}

function leanOf({ k, acp, asp }) {
  if (k >= NEARLY_RIGHT || Math.abs(acp - asp) < PLAIN_LEAN) return "";
  return acp < asp ? "Most errors are likely voices mixed under one label." : "Most errors are likely one voice split over labels.";
}

function verdictOf({ clustering, turns, min_k, feed }) {
  if (feedTrouble(feed)) return ["error", "✗ Audio is not getting in", sentence(feedTrouble(feed))];
  if (clustering?.quality.usable) {
    return ["good", "✓ Usable", `K is very likely ${min_k} or more. At 1, labels and people match one to one.`];
  }
  if (!clustering && turns.some((turn) => turn.speaker)) {
    return ["", "Listening", "The first clustering comes after a few turns."];
  }
  const reason = clustering?.quality.reason ?? `nothing could be labelled: ${turns.at(-1)?.reason ?? "no speech"}`;
  return ["warn", "✗ Not usable", sentence(reason)];
}
