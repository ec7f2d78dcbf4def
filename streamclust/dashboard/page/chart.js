// The frame that the charts of K share.

import { html, svg } from "./dom.js";

export const CHART_HEIGHT = 190;
const MARGIN = { left: 30, right: 10, top: 8, bottom: 34 };

export const linear = (from, to, start, end) => (value) =>
  to === from ? (start + end) / 2 : start + ((value - from) / (to - from)) * (end - start);

/** K runs from under the lowest of `ks` up to 1. `ticks` are [value, text] pairs along x. */
export function kChart(box, { ks, from, to, ticks, axis, description }) {
  const width = box.clientWidth;
  const tenths = Math.max(0, Math.min(7, Math.floor(Math.min(...ks) * 10 - 0.2)));
  const step = tenths < 5 ? 2 : 1;
  const lowest = tenths - (tenths % step);
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, CHART_HEIGHT - MARGIN.bottom];
  const x = linear(from, to, left + 14, right - 14);
  const y = linear(lowest / 10, 1, bottom, MARGIN.top);
  const root = svg("svg", { width, height: CHART_HEIGHT, role: "img", "aria-label": description });
  for (let tenth = lowest; tenth <= 10; tenth += step) {
    const level = y(tenth / 10);
    root.append(
      svg("line", { class: "grid", x1: left, x2: right, y1: level, y2: level }),
      svg("text", { x: left - 6, y: level + 4, "text-anchor": "end" }, (tenth / 10).toFixed(1)),
    );
  }
  for (const [value, text] of ticks) {
    root.append(svg("text", { x: x(value), y: bottom + 15, "text-anchor": "middle" }, text));
  }
  root.append(svg("text", { x: (left + right) / 2, y: CHART_HEIGHT - 4, "text-anchor": "middle" }, axis));
  return { root, x, y, left, right };
}

/** At most `most` whole numbers, evenly spaced from `from` up to `to`. */
export function wholeTicks(from, to, most) {
  const step = Math.max(1, Math.ceil((to - from) / (most - 1)));
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);
}

export const polyline = (kind, points) => svg("polyline", { class: kind, points: points.join(" ") });

export const legend = (...entries) =>
  html("p", { class: "legend hint" }, entries.filter(Boolean).map((entry) => html("span", {}, entry)));
