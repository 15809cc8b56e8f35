// Sets up the report's charts, episode dialog, downloads and links.

const forEachElement = (selector, action) => document.querySelectorAll(selector).forEach(action);

async function setUpChart(card) {
  const figures = await unpack(card.dataset.figures);
  const [area, select] = [card.querySelector(".plot"), card.querySelector("select")];
  const { chart, scope } = card.dataset;
  const scopeNow = () => [figures[select.selectedIndex].scope ?? scope, figures[select.selectedIndex].note].filter(Boolean).join(". ");
  select.onchange = () => {
    card.querySelector(".note").textContent = `${scopeNow()}.`;
    return plot(area, figures[select.selectedIndex]);
  };
  card.querySelector("button").onclick = () => {
    const choice = select.value === "All" ? [] : [select.value];
    const name = [chart, ...(figures.length > 1 ? choice : [])].join("-").toLowerCase().replace(/[^\p{L}\d]+/gu, "-").slice(0, 100);
    downloadPlot(figures[select.selectedIndex], name, [card.querySelector("h3").textContent, ...choice].join(": "), `${scopeNow()}.`);
  };
  await select.onchange();
}

const dialog = document.querySelector("dialog");

const isEpisodeOpen = () => location.hash.startsWith("#episode/");
let closing; // settles once the episode's entry has left the history

// The address names the open episode and guess, so that it can be linked to and Back closes it.
async function followAddress() {
  forEachElement("[data-answers]", (card) => card.followAddress?.());
  if (!isEpisodeOpen()) return dialog.close();
  const parts = location.hash.slice(1).split("/");
  const key = parts.slice(0, 4).join("/");
  const episode = await stored(key);
  const choose = (guess) => history.replaceState(history.state, "", `#${key}/${guess}`);
  const absent = el("p", "notice", "The episode in the link is not in this report. ", button("Close", () => dialog.close(), "link"));
  const view = episode ? await episodeView(episode, () => dialog.close(), choose) : { element: absent, draw() {} };
  if (!location.hash.startsWith(`#${key}`)) return;
  dialog.replaceChildren(view.element);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  view.draw(parts[4]);
}

dialog.onclose = () => {
  if (dialog.open || !isEpisodeOpen()) return;
  if (!history.state?.isFromGrid) return history.replaceState(null, "", "#tsbench-episodes");
  closing = new Promise((done) => addEventListener("popstate", done, { once: true }));
  history.back();
};
// Only a click that both begins and ends on the backdrop closes it.
dialog.onpointerdown = (down) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const isOutside = ({ x, y }) => x < left || x > right || y < top || y > bottom;
  dialog.onpointerup = (up) => isOutside(down) && isOutside(up) && dialog.close();
};
addEventListener("popstate", followAddress);

forEachElement(".grid", (grid) => {
  grid.onclick = async ({ target }) => {
    if (!target.matches("button")) return;
    await closing;
    history.pushState({ isFromGrid: true }, "", `#${target.value}`);
    followAddress();
  };
});

forEachElement("[data-table] button", (choice) => {
  const name = choice.parentElement.dataset.table;
  choice.onclick = async () => download(`${name}.${choice.value}`, (await stored(`table-${name}`))[choice.value]);
});

forEachElement("[data-copy]", (copy) => {
  const paragraph = copy.closest(".methods").querySelector("p");
  copy.onclick = () => {
    getSelection().selectAllChildren(paragraph); // if the clipboard is blocked, Ctrl+C still works
    navigator.clipboard?.writeText(paragraph.textContent).then(() => (copy.textContent = "Copied"), () => {});
  };
});

forEachElement("details:has([data-scheme])", (catalogue) => {
  catalogue.ontoggle = () =>
    catalogue.querySelectorAll("[data-scheme]:empty").forEach(async (place) => {
      const view = await stored(place.dataset.scheme);
      if (view) place.replaceChildren(scheme(view.sides, "→"));
    });
});

(async () => {
  let hasScrolled = false;
  addEventListener("wheel", () => (hasScrolled = true), { once: true, passive: true });
  await followAddress();
  for (const card of document.querySelectorAll("[data-chart], [data-answers]")) {
    await (card.dataset.chart ? setUpChart(card) : answerBrowser(card));
    await new Promise((resume) => setTimeout(resume)); // the page stays usable meanwhile
  }
  // The charts have pushed down whatever the address points to.
  if (!isEpisodeOpen()) await followAddress();
  if (!hasScrolled) document.getElementById(location.hash.slice(1))?.closest("main *")?.scrollIntoView();
  document.body.dataset.ready = "true";
})();
