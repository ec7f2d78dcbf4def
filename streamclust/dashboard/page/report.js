// The report of a replay: the views are in the page itself.

import { byId, setText } from "./dom.js";
import { Pictures, chosenStream } from "./pictures.js";

const reportViews = new Map(JSON.parse(byId("views").textContent).map((view) => [view.stream, view]));
const reportPictures = new Pictures();

function showReport() {
  const names = [...reportViews.keys()];
  reportPictures.draw(reportViews.get(chosenStream(names, names[0])));
}

setText(byId("status"), "Report of a replay");
addEventListener("hashchange", showReport);
showReport();
