// The draft as the server last gave it, and the changes that are on their way there.
import { placeOf, request } from "./common.js";

export const draft = await request("/api/draft");

/** What outlives a reload. A change leaves `outbox` only once it is on disk, or is given up. */
export const tab = JSON.parse(sessionStorage.getItem(draft.id)) ?? { reviewer: null, outbox: [], undo: [], redo: [] };
export const remember = () => sessionStorage.setItem(draft.id, JSON.stringify(tab));
export const reviewer = () => tab.reviewer || draft.reviewer || localStorage.getItem("reviewer");

export const everyQuestion = () =>
  draft.articles.flatMap((article) => article.questions.map((question) => ({ place: placeOf(article, question), article, question })));
export const find = (place) => everyQuestion().find((each) => each.place === place);
export const unsaved = (place) => tab.outbox.filter((change) => change.place === place);

/** A question as its reviewer should see it: with what they have typed. */
export function stateOf(place) {
  const { status, content } = find(place).question.latest, last = unsaved(place).at(-1);
  return { status: last?.seen?.status ?? status, content: last?.content ?? content };
}

/** A question that is new, or was deleted from the disk, stays listed while it has unsaved text. */
function listUnsaved() {
  for (const { place, content } of tab.outbox) {
    const [articleName, name] = place.split("/").map(decodeURIComponent);
    const question = { name, findings: [], latest: { status: "pending", content } };
    if (!find(place)) draft.articles.find((each) => each.name === articleName)?.questions.push(question);
  }
}

function take(article) {
  const index = draft.articles.findIndex((each) => each.name === article.name);
  draft.articles[index < 0 ? draft.articles.length : index] = article;
  listUnsaved();
}

/** Read what others have changed, and return whether there was anything. */
export async function refresh() {
  const news = await request("/api/draft", Object.fromEntries(draft.articles.map((each) => [each.name, each.version])));
  if (news.id !== draft.id) throw new Error("The server now has another draft. Start it again with this one, or reload.");
  const hasNews = news.articles.length > 0 || `${news.problems}` !== `${draft.problems}`;
  news.articles.forEach(take);
  draft.problems = news.problems;
  return hasNews;
}

/** A change that was sent stays as it is, since it may be on disk though no answer came. */
export function enqueue(change) {
  const last = tab.outbox.at(-1);
  if (change.goes_on && last?.place === change.place && !last.isSent) last.content = change.content;
  else tab.outbox.push({ ...change, reviewer: reviewer() });
  listUnsaved();
  remember();
}

/** A refused change holds back the later ones to its question, until the reviewer chooses. */
export async function save() {
  const next = () => tab.outbox.find(({ place }) => !unsaved(place)[0].refusal);
  for (let change; (change = next()); remember()) {
    const { place, isSent, ...body } = change;
    change.isSent = true;
    remember();
    try {
      await send(place, body);
      tab.outbox.splice(tab.outbox.indexOf(change), 1);
    } catch (error) {
      if (!(error.status < 500)) throw error;
      await refresh();
      change.refusal = error.message;
    }
  }
}

/** Settle a refused change: `content`, if there is any, takes the place of the saved question. */
export function settle(place, content) {
  const saved = find(place)?.question.latest;
  tab.outbox = tab.outbox.filter((change) => change.place !== place);
  if (content && saved) enqueue({ place, action: "edit", seen: { status: saved.status, content: saved.content }, content });
  remember();
}

async function post(place, body) {
  const { article, step } = await request(`/api/articles/${place.replace("/", "/questions/")}`, { reviewer: reviewer(), ...body });
  take(article);
  return step;
}

export async function send(place, body) {
  const step = await post(place, body), last = tab.undo.at(-1);
  if (step !== null && (last?.place !== place || last.step !== step)) tab.undo.push({ place, step });
  tab.redo = [];
  remember();
}

/** Undo or redo a step, and return its place. With no answer from the server, it stays the next. */
export async function retrace(action, openPlace) {
  const own = action === "undo" && { place: openPlace, step: find(openPlace)?.question.last_step };
  const { place, step } = tab[action].at(-1) ?? own;
  if (!step) throw Object.assign(new Error(`You have nothing to ${action}.`), { status: 400 });
  try {
    await post(place, { action, step });
    tab[action === "undo" ? "redo" : "undo"].push({ place, step });
    tab[action].pop();
    return place;
  } catch (error) {
    if (error.status < 500) tab[action].pop();
    throw Object.assign(error, { place });
  } finally {
    remember();
  }
}

listUnsaved();
