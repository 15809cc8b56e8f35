// The figure or the article, with zoom.
import { $, articlePath, element } from "./common.js";

const stage = $("#stage"), picture = $("#picture");
const PADDING = 22, MAX_ZOOM = 8;
let article, figure, page = 1, showsPage = false, zoom = 1;

export function showSource(newArticle, content) {
  const newFigure = newArticle.figures.find((other) => other.image === content.figure);
  const isSameFigure = newFigure && article?.name === newArticle.name && figure?.image === newFigure.image;
  [article, figure] = [newArticle, newFigure];
  $("#pdf").href = articlePath(article, "pdf");
  $("#citation").textContent = [article.source.title || article.file_name, article.source.doi].filter(Boolean).join(" · ");
  showProof(content.pages);
  if (isSameFigure) return; // the reviewer's zoom is kept for its other questions
  showsPage = !figure;
  show(content.pages[0] ?? figure?.page ?? 1);
}

export function showProof(pages) {
  const link = (number) => element("button", { onclick: () => showPage(number) }, `p. ${number}`);
  $("#proof").replaceChildren(...(figure ? [] : pages.slice(0, 8).map(link)));
}

function showPage(number) {
  showsPage = true;
  show(number);
}

function show(number) {
  page = Math.min(Math.max(number, 1), article.page_count);
  zoom = 1;
  picture.src = showsPage ? articlePath(article, "pages", page) : articlePath(article, "figures", figure.image);
  picture.alt = showsPage ? `Page ${page}` : figure.caption;
  $("#view").hidden = !figure;
  $("#view span").textContent = showsPage ? "Show the figure" : "Show the article";
  $("#paging").hidden = !showsPage;
  $("#page").textContent = `${page} / ${article.page_count}`;
  stage.scrollTo(0, 0);
}

/** A figure is fitted whole, unless it is very tall. A page is fitted to the width. */
function resize() {
  const shape = picture.naturalWidth / picture.naturalHeight, width = stage.clientWidth - PADDING;
  const whole = Math.min(width, (stage.offsetHeight - PADDING) * shape);
  picture.style.width = `${zoom * (showsPage || whole < width / 2 ? width : whole)}px`;
  $("#zoom").textContent = zoom === 1 ? "Fit" : `${Math.round(100 * zoom)}%`;
}

/** The point under the pointer, or else the middle, stays where it is. */
function zoomTo(wanted, event) {
  const frame = stage.getBoundingClientRect(), before = picture.getBoundingClientRect();
  const x = event?.clientX ?? frame.left + frame.width / 2;
  const y = event?.clientY ?? frame.top + frame.height / 2;
  zoom = Math.min(Math.max(wanted, 0.5), MAX_ZOOM);
  resize();
  const after = picture.getBoundingClientRect(), growth = after.width / before.width;
  stage.scrollBy(after.left + (x - before.left) * growth - x, after.top + (y - before.top) * growth - y);
}

picture.onload = resize;
new ResizeObserver(resize).observe($("#source"));
stage.ondblclick = (event) => zoomTo(zoom > 1 ? 1 : 2.5, event);
stage.onpointermove = (event) => {
  if (event.buttons === 1 && event.target === picture) stage.scrollBy(-event.movementX, -event.movementY);
};
stage.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomTo(zoom * Math.exp(-event.deltaY / 400), event);
}, { passive: false });

export const viewerCommands = {
  zoomIn: () => zoomTo(zoom * 1.4),
  zoomOut: () => zoomTo(zoom / 1.4),
  fit: () => zoomTo(1),
  pageOn: () => showPage(showsPage ? page + 1 : page),
  pageBack: () => showPage(showsPage ? page - 1 : page),
  view() {
    showsPage = !figure || !showsPage;
    show(page);
  },
};
