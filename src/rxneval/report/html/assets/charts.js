// The look that all charts share, and their export.

const AXIS = {
  automargin: true,
  fixedrange: true,
  zeroline: false,
  zerolinecolor: "#1b2430",
  gridcolor: "#e3e7ec",
  showline: true,
  linecolor: "#8b96a3",
  ticks: "outside",
  ticklen: 4,
  tickcolor: "#8b96a3",
};

function plot(element, figure) {
  const narrow = element.clientWidth < 480;
  const size = narrow ? 10.5 : 13;
  const axis = { ...AXIS, title: { standoff: 10, font: { size } } };
  const template = {
    layout: {
      font: { family: "Helvetica, Arial, sans-serif", size, color: "#1b2430" },
      margin: { l: 10, r: 12, t: 10, b: 10 },
      xaxis: axis,
      yaxis: axis,
      legend: { orientation: "h", traceorder: "normal", x: 0, y: 1.02, yanchor: "bottom", maxheight: 0.6 },
      hovermode: "closest",
      hoverlabel: { bgcolor: "#fff", font: { color: "#1b2430" } },
    },
  };
  // The legend takes its room from the plot, so it is given some of its own.
  const entries = figure.layout.showlegend ? figure.data.length : 0;
  const height = figure.layout.height + Math.ceil(entries / (narrow ? 1.5 : 4)) * 22;
  const layout = { ...figure.layout, template, height };
  element.style.height = `${height}px`;
  element.style.minHeight = "";
  return Plotly.react(element, figure.data, layout, { displayModeBar: false, responsive: true });
}

async function downloadPlot(element, name) {
  const url = await Plotly.toImage(element, { format: "svg", width: 800, height: element.clientHeight });
  download(`${name}.svg`, decodeURIComponent(url.slice(url.indexOf(",") + 1)));
}
