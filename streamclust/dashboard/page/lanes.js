// Turns as bars, in a lane for each speaker. Radio is mostly silence, so long pauses are shortened.

import { html, svg } from "./dom.js";
import { hueClass, speakerNumber, speakerTag } from "./marks.js";
import { clockTime } from "./words.js";

const PAUSE_SECONDS = { least: 0.3, most: 3 };
const LEAST_TURN_SECONDS = 0.5;
const LEAST_SPAN_SECONDS = 60; // so that a first turn does not fill the lane
const ROOMY_LANES = 14;
const TICK_PIXELS = 150;

export const isCorrected = (turn) => Boolean(turn.first_speaker) && turn.first_speaker !== turn.speaker;

/** Each turn with where it starts and ends, as shares of the width. */
export function layOut(turns) {
  let end = 0;
  const bars = turns.map((turn, index) => {
    const before = turns[index - 1];
    const pause = before?.time && turn.time ? turn.time - before.time - before.duration : 0;
    const start = end + Math.min(Math.max(pause, PAUSE_SECONDS.least), PAUSE_SECONDS.most);
    end = start + Math.max(turn.duration, LEAST_TURN_SECONDS);
    return { turn, start, end };
  });
  const span = Math.max(end * 1.005, LEAST_SPAN_SECONDS);
  return bars.map((bar) => ({ turn: bar.turn, start: bar.start / span, end: bar.end / span }));
}

/**
 * Gives each bar its `element`, and returns the lanes' speakers. Those `kept` stay where they were.
 * A click anywhere in a lane picks the nearest turn, however thin it is.
 */
export function drawLanes(box, bars, names, kept, onPick) {
  const lanes = new Map(kept.map((speaker) => [speaker, []]));
  for (const bar of bars) {
    if (!lanes.has(bar.turn.speaker)) lanes.set(bar.turn.speaker, []);
    lanes.get(bar.turn.speaker).push(bar);
  }
  const rank = (speaker) => (speaker ? speakerNumber(speaker) : Infinity);
  const speakers = [...kept, ...[...lanes.keys()].slice(kept.length).sort((a, b) => rank(a) - rank(b))];
  if (!kept.length) box.classList.toggle("many", speakers.length > ROOMY_LANES);
  box.replaceChildren(...speakers.map((speaker) => lane(speaker, names.get(speaker), lanes.get(speaker), onPick)));
  return speakers;
}

export function drawAxis(box, bars) {
  const step = TICK_PIXELS / Math.max(box.clientWidth, TICK_PIXELS);
  const dated = bars.at(-1)?.turn.time - bars[0]?.turn.time > 86400;
  const root = svg("svg", { width: "100%", height: 20, "aria-hidden": true });
  const room = dated ? 1.6 * step : step;
  let free = 0;
  for (const { turn, start } of bars) {
    if (start < free || (free && start > 1 - room * 0.6)) continue;
    const x = percent(start);
    root.append(
      svg("line", { class: "grid", x1: x, x2: x, y1: 0, y2: 16 }),
      svg("text", { x, dx: 4, y: 14 }, clockTime(turn.time, dated) || turn.id.slice(0, 12)),
    );
    free = start + room;
  }
  box.replaceChildren(root);
}

function lane(speaker, name, bars, onPick) {
  const track = svg("svg", { class: speaker ? hueClass(speakerNumber(speaker)) : "hue-none" });
  for (const bar of bars) {
    const kind = isCorrected(bar.turn) ? "turn corrected" : "turn";
    const [x, width] = [percent(bar.start), percent(bar.end - bar.start)];
    bar.element = track.appendChild(svg("rect", { class: kind, x, width, y: "18%", height: "64%", rx: 2 }));
  }
  track.addEventListener("click", (event) => {
    if (!bars.length) return;
    const { left, width } = track.getBoundingClientRect();
    const at = (event.clientX - left) / width;
    const distance = (bar) => Math.max(bar.start - at, at - bar.end);
    onPick(bars.reduce((best, bar) => (distance(bar) < distance(best) ? bar : best)).turn);
  });
  const tag = speaker ? speakerTag(speaker, name) : html("span", { class: "speaker hint" }, "No label");
  return html("div", { class: "lane" }, tag, track);
}

const percent = (fraction) => `${(100 * fraction).toFixed(3)}%`;
