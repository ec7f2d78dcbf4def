// Estimated K at each clustering, with its lower bound and the gate that the bound must reach.

import { kChart, legend, polyline } from "./chart.js";
import { hint, svg } from "./dom.js";
import { badge } from "./marks.js";
import { clockTime, count, lowShare, share } from "./words.js";

export function drawEstimates(box, view) {
  const estimates = view.estimates.filter((estimate) => estimate.segments);
  if (!estimates.length) return box.replaceChildren(hint("It appears with the first clustering."));
  const latest = estimates.at(-1);
  const ticked = new Set([0, 0.5, 1].map((part) => Math.round(part * (estimates.length - 1))));
  const tick = ({ time, segments }) => clockTime(time) || count(segments);
  const { root, x, y, left, right } = kChart(box, {
    ks: [view.min_k, ...estimates.flatMap(({ quality, true_k }) => [quality.k_low, true_k ?? 1])],
    from: 0,
    to: estimates.length - 1,
    ticks: [...ticked].map((index) => [index, tick(estimates[index])]),
    axis: latest.time ? "time of each clustering" : "turns in each clustering",
    description: `Estimated K over ${estimates.length} clusterings, now ${share(latest.quality.k)}`,
  });
  const points = (value) =>
    estimates.flatMap((each, index) => (value(each) === null ? [] : [[x(index), y(value(each))]]));
  const [ks, lows, truths] = [(e) => e.quality.k, (e) => e.quality.k_low, (e) => e.true_k].map(points);
  const radius = estimates.length > 50 ? 1.8 : 3;
  root.append(
    polyline("band", [...ks, ...[...lows].reverse()]),
    polyline("series gate", [[left, y(view.min_k)], [right, y(view.min_k)]]),
    svg("text", { class: "gate-name", x: right, y: y(view.min_k) + 13, "text-anchor": "end" }, `gate ${view.min_k}`),
    polyline("series bound", lows.length > 1 ? lows : [ks[0], lows[0]]),
    polyline("series", ks),
    polyline("series truth", truths.length === 1 ? [truths[0], [truths[0][0] + 1, truths[0][1]]] : truths),
    ...estimates.map(({ quality }, index) => {
      const title = svg("title", {}, `K ${share(quality.k)}, at least ${lowShare(quality.k_low)}`);
      const [cx, cy] = ks[index];
      return svg("circle", { class: quality.usable ? "dot" : "dot hollow", cx, cy, r: radius }, title);
    }),
  );
  const line = (kind) => badge(polyline(`series ${kind}`, [[0, 6], [14, 6]]));
  const dot = (kind) => badge(svg("circle", { class: kind, cx: 6, cy: 6, r: 3 }));
  const key = legend(
    [dot("dot"), "usable"],
    [dot("dot hollow"), "not usable"],
    [line("bound"), "lower bound"],
    truths.length && [line("truth"), "true K"],
  );
  box.replaceChildren(root, key);
}
