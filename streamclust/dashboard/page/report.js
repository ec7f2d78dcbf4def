// The report of a replay: the views are in the page itself.

import { byId, setText } from "./dom.js";
import { Pictures, offerStreams, placeInAddress } from "./pictures.js";

const reportViews = new Map(JSON.parse(byId("views").textContent).map((view) => [view.stream, view]));
const reportPictures = new Pictures();

function showReport() {
  const names = [...reportViews.keys()];
  const { stream = names[0] } = placeInAddress();
  if (!reportViews.has(stream)) return location.replace(`#${new URLSearchParams({ stream: names[0] })}`);
  offerStreams(names, stream);
  reportPictures.draw(reportViews.get(stream));
}

setText(byId("status"), "Report of a replay");
addEventListener("hashchange", showReport);
showReport();
