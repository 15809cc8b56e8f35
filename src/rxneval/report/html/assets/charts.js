// The layout and export of all charts. Text is measured, and the margins are computed from it.

const MIN_PANEL_WIDTH = 92;
const PANEL_GAP = 26;
const AXIS = {
  fixedrange: true,
  zeroline: false,
  zerolinecolor: "#8b96a3",
  zerolinewidth: 2,
  gridcolor: "rgba(139, 150, 163, 0.25)",
  showline: true,
  linecolor: "#8b96a3",
  ticks: "outside",
  ticklen: 4,
  tickcolor: "#8b96a3",
  tickangle: 0,
};

const largest = (blocks, side) => Math.max(0, ...blocks.map((block) => block[side]));

// A legend under the plot, in columns of one width.
function legendOf(figure, width, size) {
  const names = figure.data.map((trace) => wrapped(trace.name, Math.min(width - 70, 330), size));
  const entrywidth = largest(names, "width") + 6;
  const across = Math.max(1, Math.floor((width - 10) / (entrywidth + 50)));
  let height = 16;
  for (let first = 0; first < names.length; first += across) height += Math.max(largest(names.slice(first, first + across), "height"), 16) + 3;
  const place = { xref: "container", x: 0, yref: "container", y: 0, yanchor: "bottom", maxheight: 1 };
  const style = { ...place, orientation: "h", traceorder: "normal", entrywidth };
  return { names, height, style };
}

// Returns a figure for Plotly. Panels stand side by side, and wrap to another row if they must.
function laidOut(figure, width, headings = []) {
  const size = width < 480 ? 10.5 : 13;
  const { xaxis, yaxis, height: plotHeight, ...rest } = structuredClone(figure.layout);
  const rows = figure.rows?.map((row) => wrapped(row, Math.max(0.36 * width, 130), size));
  const left = rows ? largest(rows, "width") + 14 : 56;
  const span = width - left - 16;
  const count = figure.panels?.length ?? 1;
  const words = (figure.panels ?? []).flatMap((name) => name.split(" ")).map((word) => wrapped(word, span, size));
  const narrowest = Math.max(MIN_PANEL_WIDTH, largest(words, "width") + 1);
  const bands = Math.ceil(count / Math.max(1, Math.floor((span + PANEL_GAP) / (narrowest + PANEL_GAP))));
  const across = Math.ceil(count / bands);
  const panelWidth = (span - (across - 1) * PANEL_GAP) / across;
  const panels = (figure.panels ?? [""]).map((name) => wrapped(name, panelWidth, size));
  const xTitle = wrapped(xaxis.title?.text ?? "", panelWidth, size);
  const inner = rows ? rows.length * Math.max(24, largest(rows, "height") + 6) : plotHeight;
  const [above, below] = [largest(panels, "height") + 8, 34 + Math.max(xTitle.height, 12)];
  const tall = bands * (above + inner + below) - above - below;
  const legend = rest.showlegend && figure.data.length > 0 && legendOf(figure, width, size);

  const layout = { ...rest, annotations: rest.annotations ?? [] };
  const note = (block, place) => layout.annotations.push({ text: block.text, xref: "paper", yref: "paper", yanchor: "bottom", showarrow: false, ...place });
  panels.forEach((panel, place) => {
    const [column, band, suffix] = [place % across, Math.floor(place / across), place ? place + 1 : ""];
    const [x, y] = [(column * (panelWidth + PANEL_GAP)) / span, 1 - (band * (above + inner + below)) / tall];
    const names = rows && {
      tickvals: rows.map((_, row) => row),
      ticktext: rows.map((row) => row.text),
      range: [rows.length - 0.5, -0.5],
      showticklabels: column === 0,
    };
    const title = { text: xTitle.text, standoff: 8, font: { size } };
    layout[`xaxis${suffix}`] = { ...AXIS, ...xaxis, title, anchor: `y${suffix}`, domain: [x, Math.min(1, x + panelWidth / span)] };
    layout[`yaxis${suffix}`] = { ...AXIS, ...yaxis, ...names, anchor: `x${suffix}`, domain: [Math.max(0, y - inner / tall), y] };
    if (panel.text) note(panel, { x: x + panelWidth / span / 2, xanchor: "center", y });
  });
  if (yaxis?.title) Object.assign(layout.yaxis.title, { standoff: 8, font: { size } });
  let top = above;
  for (const [text, fontSize] of headings.toReversed()) {
    const block = wrapped(text, width - 16, fontSize);
    note(block, { x: 0, xanchor: "left", xshift: 4 - left, y: 1, yshift: top, align: "left", font: { size: fontSize } });
    top += block.height + 6;
  }
  const margin = { l: left, r: 16, t: top, b: below + (legend ? legend.height : 0), autoexpand: false };
  Object.assign(layout, { width, height: margin.t + tall + margin.b, margin, legend: legend.style });
  const data = figure.data.map((trace, place) => ({
    ...trace,
    ...(legend && { name: legend.names[place].text }),
    ...(figure.panels && place > 0 && { xaxis: `x${place + 1}`, yaxis: `y${place + 1}` }),
  }));
  const hoverlabel = { bgcolor: "#fff", font: { color: INK } };
  return { data, layout: { hovermode: "closest", hoverlabel, font: { family: FONT, size, color: INK }, ...layout } };
}

function plot(element, figure) {
  element.figure = figure;
  redrawOnResize(element, () => plot(element, figure));
  const { data, layout } = laidOut(figure, Math.max(element.clientWidth, 260));
  const clear = { paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)" };
  return Plotly.react(element, data, { ...layout, ...clear }, { displayModeBar: false });
}

// The exported file is laid out again, on white, with its title and scope.
async function downloadPlot(figure, name, title, scope) {
  const whole = laidOut(figure, EXPORT_WIDTH, [[title, 15], [scope, 12]]);
  const url = await Plotly.toImage(whole, { format: "svg", width: EXPORT_WIDTH, height: whole.layout.height });
  download(`${name}.svg`, decodeURIComponent(url.slice(url.indexOf(",") + 1)));
}
