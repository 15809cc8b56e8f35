// A refused change beside the saved question, field by field.
import { $, element } from "./common.js";
import { labelOf } from "./rail.js";
import { find, stateOf, tab, unsaved } from "./saving.js";

export const refused = () => tab.outbox.find((change) => change.refusal);

function fields(content) {
  const options = content.options.flatMap(({ en, zh, structure }, place) =>
    Object.entries({ English: en, Chinese: zh, structure }).map(([name, text]) => [`Option ${"ABCD"[place]}, ${name}`, text]));
  return {
    Type: content.question_type,
    Capability: content.capability ?? "",
    English: content.text.en,
    Chinese: content.text.zh,
    ...Object.fromEntries(options),
    Key: [..."ABCD"].filter((_, place) => content.options[place].is_right).join(""),
    "Why it is right": content.reasoning,
    Pages: [...content.pages, content.unread_pages].filter(Boolean).join(", "),
  };
}

/** Both people's changes, or undefined if they changed the same field. */
function merged(base, mine, theirs) {
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
  if (same(base, mine) || same(mine, theirs)) return theirs;
  if (same(base, theirs)) return mine;
  if (typeof (Array.isArray(base) ? base[0] : base) !== "object" || !base) return undefined;
  const parts = Object.keys(theirs).map((key) => [key, merged(base[key], mine[key], theirs[key])]);
  if (parts.some(([, part]) => part === undefined)) return undefined;
  return Array.isArray(base) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
}

/** The contents that can replace the saved one. A key that either person moved is never merged. */
export function choices() {
  const { place, seen } = refused(), mine = unsaved(place).at(-1).content, saved = find(place)?.question.latest;
  const mayMerge = seen && saved?.time && fields(mine).Key === fields(saved.content).Key;
  return { mine, both: mayMerge && merged(seen.content, mine, saved.content) };
}

export function showConflict() {
  const change = refused();
  $("#conflict").hidden = !change;
  if (!change) return;
  const found = find(change.place), { content } = unsaved(change.place).at(-1), saved = found?.question.latest;
  const [mine, theirs] = [fields(content), saved?.time ? fields(saved.content) : {}];
  const status = saved && saved.status !== stateOf(change.place).status ? ` It is now ${saved.status.replace("pending", "open")}.` : "";
  $("#conflict p").textContent = `Not saved${found ? ` (${labelOf(found.article, content.figure)})` : ""}. ${change.refusal}${status}`;
  $("#conflict [value=both]").hidden = !choices().both;
  const row = (name) => element("tr", {}, element("th", {}, name), element("td", {}, mine[name]), element("td", {}, theirs[name] ?? ""));
  $("#conflict tbody").replaceChildren(...Object.keys(mine).filter((name) => mine[name] !== (theirs[name] ?? "")).map(row));
}
