// Builds elements. A string only ever becomes a text node, so an ad's text cannot become markup.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    // The content security policy forbids style attributes, but not this.
    else if (name === "style") Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Replaces a node's content. The keyboard's focus stays on whatever has the same `data-key`.
export function fill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...present(children));
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const link = (view, parameters) => `#${view}?${new URLSearchParams(parameters)}`;

export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);

export const hint = (...text) => h("p", { class: "hint" }, text);

export const notice = (...text) => h("p", { class: "notice" }, text);

export const badge = (text, tone = "", title = null) => h("span", { class: `badge ${tone}`, title }, text);

export const empty = (title, ...text) => h("div", { class: "card empty" }, h("h2", {}, title), h("p", {}, text));

export const code = (text) => h("code", {}, text);

export const field = (label, control) => h("label", {}, h("span", {}, label), control);

export const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));

export const figure = (label, value, detail) =>
  h("div", { class: "card figure" }, h("span", {}, label), h("strong", {}, value), detail && h("small", {}, detail));

export const facts = (pairs) =>
  h("dl", {}, pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

// A head is text, or a ready-made cell; a row is an array of cells' contents.
export function table(kind, heads, rows) {
  const head = heads.map((each) => (each instanceof Node ? each : h("th", { scope: "col" }, each)));
  const body = rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell))));
  const content = h("table", { class: kind }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
  return h("div", { class: "scroll" }, content);
}
