// The clusterings that were last weighed: estimated K against the number of clusters, for each method.

import { kChart, legend, polyline, wholeTicks } from "./chart.js";
import { svg } from "./dom.js";
import { badge, hueClass, markBadge, shapePath } from "./marks.js";
import { share } from "./words.js";

const FEWEST_CANDIDATES = 4; // fewer make no picture

export function drawCandidates(box, { clustering }) {
  box.parentElement.hidden = !(clustering?.speakers.length && clustering.candidates.length >= FEWEST_CANDIDATES);
  if (box.parentElement.hidden) return;
  const { candidates, speakers, quality } = clustering;
  const sizes = [speakers.length, ...candidates.map(({ clusters }) => clusters)];
  const [from, to] = [Math.max(1, Math.min(...sizes) - 1), Math.max(...sizes) + 1];
  const { root, x, y } = kChart(box, {
    ks: [quality.k, ...candidates.map(({ k }) => k)],
    from,
    to,
    ticks: wholeTicks(from, to, 8).map((size) => [size, String(size)]),
    axis: "estimated K against clusters, Q",
    description: candidates.map(describeCandidate).join("; "),
  });
  const sweep = candidates.filter(({ method }) => method === "vq").sort((a, b) => a.clusters - b.clusters);
  root.append(polyline("series bound", sweep.map(({ clusters, k }) => [x(clusters), y(k)])));
  const methods = [...new Set(candidates.map(({ method }) => method))];
  for (const candidate of candidates) {
    const number = methods.indexOf(candidate.method) + 1;
    const d = shapePath(number, x(candidate.clusters), y(candidate.k), 4);
    root.append(svg("path", { class: `mark ${hueClass(number)}`, d }, svg("title", {}, describeCandidate(candidate))));
  }
  root.append(svg("circle", { class: "ring", cx: x(speakers.length), cy: y(quality.k), r: 8 }));
  const key = legend(
    ...methods.map((method, index) => [markBadge(index + 1), method]),
    [badge(svg("circle", { class: "ring", cx: 6, cy: 6, r: 5 })), `kept: ${clustering.method}`],
  );
  box.replaceChildren(root, key);
}

const describeCandidate = ({ method, clusters, k }) => `${method}: ${clusters} clusters, K ${share(k)}`;
