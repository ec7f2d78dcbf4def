// Each turn as a point, in the plane where the voices lie furthest apart.

import { CHART_HEIGHT, linear } from "./chart.js";
import { hint, svg } from "./dom.js";
import { hueClass, namesOf, shapePath, speakerNumber } from "./marks.js";

const TAG = { letters: 14, letterWidth: 7, height: 13 };

export function drawMap(box, view) {
  const turns = view.turns.filter((turn) => turn.place);
  if (!turns.length) return box.replaceChildren(hint("It appears after a few turns."));
  const width = box.clientWidth;
  const x = fitted(turns.map(({ place }) => place[0]), 12, width - 12);
  const y = fitted(turns.map(({ place }) => place[1]), CHART_HEIGHT - 8, 20);
  const clouds = new Map();
  for (const { speaker, place } of turns) {
    if (!clouds.has(speaker)) clouds.set(speaker, []);
    clouds.get(speaker).push([x(place[0]), y(place[1])]);
  }
  const description = `${turns.length} turns of ${clouds.size} speakers`;
  const root = svg("svg", { width, height: CHART_HEIGHT, role: "img", "aria-label": description });
  const [names, radius] = [namesOf(view), turns.length > 400 ? 1.8 : 3.2];
  for (const [speaker, points] of clouds) {
    const number = speakerNumber(speaker);
    const d = points.map(([across, down]) => shapePath(number, across, down, radius)).join("");
    const title = svg("title", {}, names.get(speaker) ?? speaker);
    root.append(svg("path", { class: `cloud ${hueClass(number)}`, d }, title));
  }
  root.append(...cloudTags(clouds, names, width));
  box.replaceChildren(root, hint("A point for each turn. Voices that overlap here may differ in other ways."));
}

function fitted(values, start, end) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  return linear(least, most, start, end);
}

/** Busy speakers first. A tag that finds no free spot by its cloud is left out. */
function cloudTags(clouds, names, width) {
  const placed = [];
  for (const [speaker, points] of [...clouds].sort((a, b) => b[1].length - a[1].length)) {
    const letters = [...(names.get(speaker) ?? speaker)];
    const text = letters.length > TAG.letters ? `${letters.slice(0, TAG.letters - 1).join("")}…` : letters.join("");
    const half = (text.length * TAG.letterWidth) / 2 + 2;
    const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
    const x = Math.min(Math.max(mean(0), half), width - half);
    const isFree = (y) =>
      placed.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > TAG.height);
    const y = [mean(1) - 8, mean(1) + 14].find(isFree);
    if (y !== undefined) placed.push({ x, y, half, text });
  }
  return placed.map(({ x, y, text }) => svg("text", { class: "tag", x, y, "text-anchor": "middle" }, text));
}
