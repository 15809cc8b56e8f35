// The sidebar that lists all questions, and the progress bar.
import { $, element, placeOf } from "./common.js";

const MARKS = { accepted: "✓", rejected: "×" };

export const labelOf = (article, image) => article.figures.find((figure) => figure.image === image)?.label ?? "Article";
export const siblings = (article, image) => article.questions.filter((question) => question.latest.content.figure === image);

export function showRail(articles, current, { open, write, statusOf }) {
  const button = (article, question, place) => {
    const status = statusOf(article, question), { content } = question.latest;
    const severities = question.findings.filter((finding) => !finding.overruled_by).map((finding) => finding.severity);
    const flag = status === "rejected" ? "" : ["error", "warning"].find((severity) => severities.includes(severity)) ?? "";
    return element("button", {
      className: `${status} ${flag}`,
      title: `${question.name}: ${content.text.en}`,
      ariaCurrent: question === current ? "true" : null,
      tabIndex: -1,
      onclick: () => open(placeOf(article, question)),
    }, MARKS[status] ?? `${place + 1}`);
  };
  const group = (article, image) => {
    const label = labelOf(article, image);
    const onclick = (event) => {
      if (event.detail < 2) write(article, image); // a double click adds only one
    };
    const add = element("button", { className: "add", title: `New question on ${label}`, tabIndex: -1, onclick }, "+");
    const buttons = siblings(article, image).map((question, place) => button(article, question, place));
    return element("div", { className: "group" }, label, element("div", {}, ...buttons, add));
  };
  $("#rail").replaceChildren(...articles.flatMap((article) => [
    element("h2", {}, article.source.title || article.file_name),
    ...[...article.figures.map((figure) => figure.image), null].map((image) => group(article, image)),
  ]));
  showProgress(articles.flatMap((article) => article.questions.map((question) => statusOf(article, question))));
}

function showProgress(statuses) {
  const count = (status) => statuses.filter((other) => other === status).length;
  for (const status of ["accepted", "rejected"]) $(`#bar .${status}`).style.width = `${100 * count(status) / statuses.length}%`;
  const next = statuses.length && !count("pending") ? " · All done. Next: rxneval qa export" : "";
  $("#progress").textContent = `${statuses.length - count("pending")} of ${statuses.length} reviewed · `
    + `${count("accepted")} accepted · ${count("rejected")} rejected${next}`;
}
