// All the pictures of one stream. The live page and the report differ only in what they hand to this.

import { drawCandidates } from "./candidates.js";
import { byId, html } from "./dom.js";
import { drawEstimates } from "./estimates.js";
import { drawMap } from "./map.js";
import { drawSpeakers } from "./speakers.js";
import { drawSummary } from "./summary.js";
import { Timeline } from "./timeline.js";

const NATURAL_ORDER = new Intl.Collator(undefined, { numeric: true });

export class Pictures {
  view = null;
  #timeline;
  #actions;

  constructor({ play, actions = {} } = {}) {
    this.#timeline = new Timeline(play);
    this.#actions = actions;
    let width = innerWidth;
    addEventListener("resize", () => {
      if (this.view && width !== innerWidth) this.draw(this.view);
      width = innerWidth;
    });
  }

  draw(view) {
    this.view = view;
    document.title = `${view.stream} · streamclust`;
    byId("pictures").hidden = false;
    drawSummary(byId("summary"), view);
    this.#timeline.draw(view);
    drawSpeakers(byId("speakers"), view, this.#actions);
    drawEstimates(byId("estimates"), view);
    drawCandidates(byId("candidates"), view);
    drawMap(byId("map"), view);
  }

  clear() {
    this.view = null;
    byId("pictures").hidden = true;
  }
}

/** Offers the streams, and returns the one that the address names, or else `usual`. */
export function chosenStream(names, usual) {
  const select = byId("streams");
  const sorted = [...names].sort(NATURAL_ORDER.compare);
  if (sorted.join("\n") !== [...select.options].map(({ value }) => value).join("\n")) {
    select.replaceChildren(...sorted.map((name) => html("option", { value: name }, name)));
  }
  select.onchange = () => (location.hash = new URLSearchParams({ stream: select.value }));
  byId("stream-choice").hidden = !names.length;
  const named = new URLSearchParams(location.hash.slice(1)).get("stream");
  const chosen = names.includes(named) ? named : usual;
  if (select.value !== chosen) select.value = chosen;
  return chosen;
}
