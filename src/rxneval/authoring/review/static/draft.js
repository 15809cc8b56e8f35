// The draft as the server last gave it.
import { placeOf, request } from "./common.js";

export const draft = await request("/api/draft");

export const everyQuestion = () =>
  draft.articles.flatMap((article) => article.questions.map((question) => ({ place: placeOf(article, question), article, question })));
export const find = (place) => everyQuestion().find((each) => each.place === place);

/** A question's status and content on disk. */
export function savedState(place) {
  const latest = find(place)?.question.latest;
  return latest && { status: latest.status, content: latest.content };
}

export function take(article) {
  const index = draft.articles.findIndex((each) => each.name === article.name);
  draft.articles[index < 0 ? draft.articles.length : index] = article;
}

/** List a question that is not on disk: it is new, or was deleted while it had unsaved text. */
export function listUnsaved(place, content) {
  if (find(place)) return;
  const [articleName, name] = place.split("/").map(decodeURIComponent);
  const question = { name, findings: [], latest: { status: "pending", content } };
  draft.articles.find((each) => each.name === articleName)?.questions.push(question);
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
