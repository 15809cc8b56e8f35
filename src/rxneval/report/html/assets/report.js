// Brings the report's static page to life.

const each = (selector, action) => document.querySelectorAll(selector).forEach(action);

async function setUpChart(card) {
  const figures = await unpack(card.dataset.figures);
  const [area, select] = [card.querySelector(".plot"), card.querySelector("select")];
  select.onchange = () => plot(area, figures[select.selectedIndex]);
  card.querySelector("button").onclick = () => downloadPlot(area, card.dataset.chart);
  await select.onchange();
}

const dialog = document.querySelector("dialog");

// The address names the open episode, so that it can be linked to and Back closes it.
async function followAddress() {
  const key = location.hash.slice(1);
  const episode = key.startsWith("episode-") && (await stored(key));
  if (!episode) return dialog.close();
  const view = await episodeView(episode, () => dialog.close());
  dialog.querySelectorAll(".js-plotly-plot").forEach(Plotly.purge);
  dialog.replaceChildren(view.element);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  view.draw();
}

dialog.onclose = () => {
  if (!dialog.open && location.hash.startsWith("#episode-")) history.replaceState(null, "", "#-");
};
dialog.onclick = (event) => event.target === dialog && dialog.close();
addEventListener("hashchange", followAddress);

each(".grid", (grid) => {
  grid.onclick = ({ target }) => {
    if (target.matches("button")) location.hash = target.value;
  };
});

each("[data-table] button", (choice) => {
  const name = choice.parentElement.dataset.table;
  choice.onclick = async () => download(`${name}.${choice.value}`, (await stored(`table-${name}`))[choice.value]);
});

each("[data-copy]", (copy) => {
  const paragraph = copy.closest(".methods").querySelector("p");
  copy.onclick = () => {
    getSelection().selectAllChildren(paragraph); // if the clipboard is barred, Ctrl+C still works
    navigator.clipboard?.writeText(paragraph.textContent).then(() => (copy.textContent = "Copied"), () => {});
  };
});

each("details:has([data-scheme])", (catalogue) => {
  catalogue.ontoggle = () =>
    catalogue.querySelectorAll("[data-scheme]:empty").forEach(async (place) => {
      const view = await stored(place.dataset.scheme);
      if (view) place.replaceChildren(scheme(view.sides, "→"));
    });
});

(async () => {
  await followAddress();
  for (const card of document.querySelectorAll("[data-chart], [data-answers]")) {
    await (card.dataset.chart ? setUpChart(card) : answerBrowser(card));
    await new Promise((resume) => setTimeout(resume)); // the page stays usable meanwhile
  }
  document.body.dataset.ready = "true";
})();
