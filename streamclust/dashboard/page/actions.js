// The dialogs in which a user changes speakers and people.

import { askPeople, control, explained } from "./api.js";
import { byId, hint, html, setText } from "./dom.js";
import { namesOf } from "./marks.js";
import { sentence } from "./words.js";

export function nameSpeaker(view, speaker) {
  const input = html("input", { value: namesOf(view).get(speaker) ?? "", autocomplete: "off" });
  const fields = [html("label", {}, "Name", input), hint("A named voice never expires. Leave it empty for no name.")];
  const alias = view.speakers.find((known) => known.speaker === speaker).suggested_name;
  if (alias) {
    const offer = html("button", { type: "button" }, `Use its radio's alias: ${alias}`);
    offer.addEventListener("click", () => (input.value = alias));
    fields.push(offer);
  }
  const request = () => ({ action: "name", speaker, name: input.value.trim() || null });
  openDialog(view, `Name ${speaker}`, fields, html("button", { class: "primary" }, "Save"), request);
  input.select();
}

export function mergeSpeaker(view, speaker) {
  const select = otherSpeakers(view, speaker);
  const fields = [html("label", {}, "Into", select), hint("The two stay one speaker, until you undo it.")];
  const request = () => ({ action: "merge", speaker, into: select.value, ask: true });
  openDialog(view, `Merge ${called(view, speaker)}`, fields, html("button", { class: "primary" }, "Merge"), request);
}

export function forgetSpeaker(view, speaker) {
  const warning = "This erases the voice, its name, its history and its recorded audio. It cannot be undone.";
  const fields = [html("p", {}, warning)];
  const request = () => ({ action: "forget", speaker });
  openDialog(view, `Forget ${called(view, speaker)}?`, fields, html("button", { class: "danger" }, "Forget"), request);
}

export function moveTurn(view, { id, speaker }) {
  const select = otherSpeakers(view, speaker, html("option", { value: "new" }, "A new speaker"));
  const fields = [html("label", {}, "To", select), hint("It stays there, and turns that are plainly like it go along.")];
  const request = () => ({ action: "assign", segments: [id], to: select.value });
  openDialog(view, `Move turn ${id}`, fields, html("button", { class: "primary" }, "Move"), request);
}

export function makePerson(view, speaker) {
  const input = html("input", { value: namesOf(view).get(speaker) ?? "", autocomplete: "off", required: "" });
  const fields = [html("label", {}, "Name", input), hint("Every stream will look for this voice. A name that exists is added to.")];
  const request = () => ({ action: "add", name: input.value.trim(), stream: view.stream, speaker });
  openDialog(view, `Make ${speaker} a person`, fields, html("button", { class: "primary" }, "Save"), request, askPeople);
  input.select();
}

export function undoAction(view) {
  const fields = [html("p", {}, "This takes back the last merge, move, answer or naming.")];
  openDialog(view, "Undo?", fields, html("button", { class: "primary" }, "Undo"), () => ({ action: "undo" }));
}

function confirmMerge(view, question, request) {
  const submit = html("button", { class: "danger" }, "Merge all the same");
  openDialog(view, "Are they one person?", [html("p", {}, `${question}.`)], submit, () => ({ ...request, ask: false }));
  submit.previousElementSibling.focus();
}

function otherSpeakers(view, speaker, ...first) {
  const others = view.speakers.map((known) => known.speaker).filter((id) => id !== speaker);
  const options = others.map((id) => html("option", { value: id }, called(view, id)));
  return html("select", { required: "" }, html("option", { value: "" }, "Choose a speaker"), first, options);
}

function called(view, speaker) {
  const name = namesOf(view).get(speaker);
  return name ? `${name} (${speaker})` : speaker;
}

function openDialog(view, title, fields, submit, request, send = (sent) => control(view.stream, sent)) {
  const dialog = byId("dialog");
  const cancel = html("button", { type: "button" }, "Cancel"); // it comes first, so it has the focus before Forget
  const failure = html("p", { class: "error", role: "alert" });
  const tools = html("div", { class: "tools" }, cancel, submit);
  const form = html("form", {}, html("h2", { id: "dialog-title" }, title), hint(`On the stream ${view.stream}`), fields, failure, tools);
  cancel.addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.getAttribute("aria-disabled")) return;
    submit.setAttribute("aria-disabled", true);
    try {
      const sent = request();
      const { question } = await send(sent);
      if (!form.isConnected) return;
      if (question) confirmMerge(view, question, sent);
      else dialog.close();
    } catch (error) {
      setText(failure, sentence(explained(error)));
      submit.removeAttribute("aria-disabled");
    }
  });
  dialog.replaceChildren(form);
  if (!dialog.open) dialog.showModal();
}
