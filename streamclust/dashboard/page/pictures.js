// All the pictures of one stream. The live page and the report differ only in what they hand to this.

import { drawCandidates } from "./candidates.js";
import { byId, html } from "./dom.js";
import { drawEstimates } from "./estimates.js";
import { drawMap } from "./map.js";
import { drawSpeakers } from "./speakers.js";
import { drawSummary } from "./summary.js";
import { Timeline } from "./timeline.js";
import { naturalOrder } from "./words.js";

export class Pictures {
  view = null;
  #timeline;
  #actions;

  constructor({ player, actions = {} } = {}) {
    this.#timeline = new Timeline(player);
    this.#actions = actions;
    for (const id of ["speaker-filter", "speaker-order"]) {
      byId(id).addEventListener("input", () => drawSpeakers(byId("speakers"), this.view, actions));
    }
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
    drawCandidates(byId("candidates"), view); // first, as the others take its room if it is left out
    drawEstimates(byId("estimates"), view);
    drawMap(byId("map"), view);
  }

  clear() {
    this.view = null;
    byId("pictures").hidden = true;
  }
}

export const placeInAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function offerStreams(names, chosen) {
  const select = byId("streams");
  const sorted = [...names].sort(naturalOrder);
  if (sorted.join("\n") !== [...select.options].map(({ value }) => value).join("\n")) {
    select.replaceChildren(...sorted.map((name) => html("option", { value: name }, name)));
  }
  select.onchange = () => (location.hash = new URLSearchParams({ stream: select.value }));
  byId("stream-choice").hidden = !names.includes(chosen);
  if (select.value !== chosen) select.value = chosen;
}
