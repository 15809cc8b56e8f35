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
  // An exact half goes to the even digit, as in Python, so that a page agrees with the printed text.
  const scaled = value * 10 ** digits;
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  const even = isHalf ? (2 * Math.round(scaled / 2)) / 10 ** digits : value;
  return even.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
}

const FONT = "Helvetica, Arial, sans-serif";
const INK = "#1b2430"; // the page's style sheet overrides it in the dark theme
const EXPORT_WIDTH = 800;
const ruler = document.createElement("canvas").getContext("2d");

// Wraps text to a width: first before a "[", then at spaces and slashes, then at other punctuation.
function wrapped(text, room, size) {
  ruler.font = `${size}px ${FONT}`;
  const width = (words) => ruler.measureText(words.trimEnd()).width;
  const cut = (pieces, places) => pieces.flatMap((piece) => (width(piece) > room ? piece.split(places) : piece));
  const lines = [""];
  for (const piece of [/(?<= )(?=\[)/, /(?<=[ /])/, /(?<=[-_:.])/, /(?:)/u].reduce(cut, [text])) {
    if (lines.at(-1) && width(lines.at(-1) + piece) > room) lines.push("");
    lines[lines.length - 1] += piece;
  }
  const escaped = lines.map((line) => el("i", "", line.trimEnd()).innerHTML); // Plotly reads tags
  return { lines, text: escaped.join("<br>"), width: Math.max(...lines.map(width)), height: text ? 1.3 * size * lines.length : 0 };
}

const resizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) resizes.unobserve(target);
    else if (target.clientWidth && target.clientWidth !== target.drawnWidth) requestAnimationFrame(target.redraw);
  }
});

function redrawOnResize(element, redraw) {
  if (!element.redraw) resizes.observe(element);
  Object.assign(element, { redraw, drawnWidth: element.clientWidth });
}
