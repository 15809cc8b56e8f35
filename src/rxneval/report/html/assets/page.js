// Helpers for every view. Text only ever enters the page as text nodes.

function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

function button(text, onclick, className) {
  return Object.assign(el("button", className, text), { onclick });
}

function table(headings, rows, className) {
  const line = (tag, cells) => el("tr", "", cells.map((cell) => el(tag, "", cell)));
  const body = el("tbody", "", rows.map((cells) => line("td", cells)));
  return el("div", "scroll", el("table", className, el("thead", "", line("th", headings)), body));
}

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function stored(id) {
  const element = document.getElementById(id);
  return element && unpack(element.textContent);
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(el("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function signed(value, digits) {
  return value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
}
