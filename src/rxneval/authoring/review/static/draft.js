// The draft as the server last sent it.
import { placeOf, request } from "./common.js";

export const draft = await request("/api/draft");

export const everyQuestion = () =>
  draft.articles.flatMap((article) => article.questions.map((question) => ({ place: placeOf(article, question), article, question })));
export const find = (place) => everyQuestion().find((entry) => entry.place === place);

/** A question's status and content on disk. */
export function savedState(place) {
  const latest = find(place)?.question.latest;
  return latest && { status: latest.status, content: latest.content };
}

export function updateArticle(article) {
  const index = draft.articles.findIndex((other) => other.name === article.name);
  if (index < 0) draft.articles.push(article);
  else draft.articles[index] = article;
}

/** List a question that is not on disk: it is new, or was deleted while it had unsaved text. */
export function listUnsaved(place, content) {
  if (find(place)) return;
  const [articleName, name] = place.split("/").map(decodeURIComponent);
  const question = { name, findings: [], latest: { status: "pending", content } };
  draft.articles.find((article) => article.name === articleName)?.questions.push(question);
}

/** Read what others have changed, and return whether there was anything. */
export async function refresh() {
  const changes = await request("/api/draft", Object.fromEntries(draft.articles.map((article) => [article.name, article.version])));
  if (changes.id !== draft.id) throw new Error("The server now has another draft. Start it again with this one, or reload.");
  const hasChanges = changes.articles.length > 0 || `${changes.problems}` !== `${draft.problems}`;
  changes.articles.forEach(updateArticle);
  draft.problems = changes.problems;
  return hasChanges;
}
