export const $ = (selector, within = document) => within.querySelector(selector);

/** Text always goes in as text: nothing on this page is parsed as HTML. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Whether two JSON values are equal, whatever the order of their keys. */
export function same(one, other) {
  if (!one || !other || typeof one !== "object" || typeof other !== "object") return one === other;
  return Object.keys({ ...one, ...other }).every((key) => same(one[key], other[key]));
}

export const articlePath = (article, ...rest) =>
  `/api/articles/${[article.name, ...rest].map(encodeURIComponent).join("/")}`;

/** A question's id, "ARTICLE/QUESTION", as used in the URL and in the browser's storage. */
export const placeOf = (article, question) => [article.name, question.name].map(encodeURIComponent).join("/");

// A lone surrogate (half of an emoji) is not valid Unicode, and could not be stored.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

/** GET, or POST if there is a `body`. An error has the server's `status`, or none if it did not answer. */
export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const unanswered = () => {
    throw new Error("The review server does not answer. Start it again with the same command.");
  };
  const response = await fetch(path, body && { ...post, body: JSON.stringify(body, wellFormed) }).catch(unanswered);
  // A server that is killed may have sent half of its answer.
  const content = await response.json().catch(response.ok ? unanswered : () => ({ message: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(content.message), { status: response.status });
  return content;
}
