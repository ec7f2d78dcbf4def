// A speaker's mark: a shape as well as a colour. Eight colours and five shapes give forty marks.

import { html, svg } from "./dom.js";

const HUES = 8;
const SHAPES = [
  (r) => `m${-r},0a${r},${r} 0 1 1 ${2 * r},0a${r},${r} 0 1 1 ${-2 * r},0`,
  (r) => `m${-0.9 * r},${-0.9 * r}h${1.8 * r}v${1.8 * r}h${-1.8 * r}z`,
  (r) => `m0,${-1.1 * r}l${1.15 * r},${2 * r}h${-2.3 * r}z`,
  (r) => `m0,${-1.2 * r}l${1.2 * r},${1.2 * r}l${-1.2 * r},${1.2 * r}l${-1.2 * r},${-1.2 * r}z`,
  (r) => `m0,${1.1 * r}l${-1.15 * r},${-2 * r}h${2.3 * r}z`,
];

export const speakerNumber = (speaker) => Number(speaker.slice(1));

export const hueClass = (number) => `hue-${(number - 1) % HUES}`;

export const shapePath = (number, x, y, radius) =>
  `M${x.toFixed(1)},${y.toFixed(1)}${SHAPES[(number - 1) % SHAPES.length](radius)}`;

export const badge = (...parts) =>
  svg("svg", { class: "badge", width: 12, height: 12, "aria-hidden": true }, parts);

export const markBadge = (number) =>
  badge(svg("path", { class: `mark ${hueClass(number)}`, d: shapePath(number, 6, 6, 4.5) }));

export function speakerTag(speaker, name) {
  const parts = [markBadge(speakerNumber(speaker)), html("bdi", {}, name ?? speaker)];
  return html("span", { class: "speaker", title: name ?? speaker }, parts, name && html("small", {}, speaker));
}

export const linkTo = (place, ...content) => html("a", { href: `#${new URLSearchParams(place)}` }, content);

export const namesOf = (view) => new Map(view.speakers.map(({ speaker, name }) => [speaker, name]));
