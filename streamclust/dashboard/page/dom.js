// Makes elements. A string always becomes a text node, so users' text stays text.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const hint = (text) => html("p", { class: "hint" }, text);

/** Leaves the same text alone, so that a selection survives and a screen reader stays quiet. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A row that is in its place already is left alone, so that its buttons keep the focus. */
export function setRows(body, rows) {
  const wanted = new Set(rows);
  for (const row of [...body.rows]) if (!wanted.has(row)) row.remove();
  rows.forEach((row, index) => {
    if (body.rows[index] !== row) body.insertBefore(row, body.rows[index] ?? null);
  });
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
