// Energy diagrams as plain SVG, so that the view of one guess needs no chart library.
//
// A figure has `series` of `points` ([x, y]), each with a `line` or a `marker`; the titles of its
// axes; and optionally `xNames` for whole-numbered places, and `labels` above points.

const PROFILE_MARGIN = { left: 54, right: 14, top: 10, bottom: 48 };
const PROFILE_LINES = { dotted: [1, "2 3"], solid: [2, "none"], level: [4, "none"] };
const PROFILE_BLUE = "#0072b2", PROFILE_AXIS = "#8b96a3";

// About five round values between two ends, as [value, text].
function roundTicks(low, high) {
  const rough = (high - low) / 6, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((candidate) => candidate >= rough);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push([n * step, signed(n * step, digits)]);
  return ticks;
}

function padded(values, share) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = share * (high - low) || 1;
  return [low - room, high + room];
}

function profileSvg(figure, width, headings = []) {
  const size = width < 480 ? 11 : 13;
  const svg = shape("svg", { width, role: "img", "aria-label": figure.yTitle, "font-family": FONT, "font-size": size, fill: INK });
  const write = (text, x, y, more = {}) => svg.append(shape("text", { x, y, "text-anchor": "middle", ...more }, text));
  const stroke = (points, colour, thickness = 1, dashes = "none") =>
    svg.append(shape("polyline", { points: points.join(" "), fill: "none", stroke: colour, "stroke-width": thickness, "stroke-dasharray": dashes }));

  let top = 0;
  for (const [text, fontSize] of headings) {
    for (const line of wrapped(text, width - 16, fontSize).lines) write(line, 8, (top += 1.4 * fontSize), { "text-anchor": "start", "font-size": fontSize });
  }
  top += PROFILE_MARGIN.top;
  const [left, right, bottom] = [PROFILE_MARGIN.left, width - PROFILE_MARGIN.right, top + figure.height];
  svg.setAttribute("height", bottom + PROFILE_MARGIN.bottom);
  const all = figure.series.flatMap((series) => series.points);
  const [xLow, xHigh] = padded(all.map(([x]) => x), 0.06), [yLow, yHigh] = padded(all.map(([, y]) => y), 0.13);
  const across = (x) => left + ((x - xLow) / (xHigh - xLow)) * (right - left);
  const up = (y) => bottom - ((y - yLow) / (yHigh - yLow)) * figure.height;

  stroke([[left, top], [left, bottom], [right, bottom]], PROFILE_AXIS);
  for (const [y, text] of roundTicks(yLow, yHigh)) {
    stroke([[left - 4, up(y)], [left, up(y)]], PROFILE_AXIS);
    write(text, left - 7, up(y) + 4, { "text-anchor": "end" });
  }
  for (const [x, text] of figure.xNames?.entries() ?? roundTicks(xLow, xHigh)) {
    stroke([[across(x), bottom], [across(x), bottom + 4]], PROFILE_AXIS);
    text.split(" ").forEach((word, line) => write(word, across(x), bottom + 18 + 1.2 * size * line));
  }
  write(figure.yTitle, 0, 0, { transform: `translate(13 ${(top + bottom) / 2}) rotate(-90)` });
  if (figure.xTitle) write(figure.xTitle, (left + right) / 2, bottom + 40);

  for (const { points, line, marker } of figure.series) {
    const placed = points.map(([x, y]) => [across(x), up(y)]);
    if (line) stroke(placed, PROFILE_BLUE, ...PROFILE_LINES[line]);
    for (const [x, y] of marker ? placed : []) {
      const square = { x: x - 4, y: y - 4, width: 8, height: 8, fill: "none", stroke: PROFILE_BLUE };
      const circle = marker === "cursor" ? { r: 7, fill: colour("palette-2"), class: "cursor" } : { r: 3, fill: PROFILE_BLUE };
      svg.append(marker === "square" ? shape("rect", square) : shape("circle", { cx: x, cy: y, ...circle }));
    }
  }
  for (const [x, y] of figure.labels ?? []) write(signed(y, 1), across(x), up(y) - 7);
  return svg;
}

function drawProfile(element, figure) {
  redrawOnResize(element, () => drawProfile(element, figure));
  element.replaceChildren(profileSvg(figure, Math.max(element.clientWidth, 260)));
}

// The exported file is drawn again, on white, with its title and scope.
function downloadProfile(figure, name, title, scope) {
  const svg = profileSvg(figure, EXPORT_WIDTH, [[title, 15], [scope, 12]]);
  svg.prepend(shape("rect", { width: "100%", height: "100%", fill: "#fff" }));
  download(`${name}.svg`, new XMLSerializer().serializeToString(svg));
}
