// The conflict panel: an action that the server refused, beside the saved question, field by field.
import { $, element } from "./common.js";
import { find, savedState } from "./draft.js";
import { merge } from "./merging.js";
import { discard, blockedEdits, refused, resend } from "./queue.js";
import { labelOf } from "./rail.js";

const NAMES = {
  write: "new question", edit: "edit", accept: "Accept", reject: "Reject", overrule: "Overrule", undo: "Undo", redo: "Redo",
};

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

/** The two versions to choose between. Both have every edit that does not conflict. */
function choices(action) {
  const mine = blockedEdits(action).at(-1).after.content, saved = savedState(action.place)?.content;
  if (action.action !== "edit" || !action.isStale) return { mine, saved };
  const preferring = (side) => merge(action.seen.content, mine, saved, side).content;
  return { mine: preferring("mine"), saved: preferring("saved") };
}

/** Resolve the conflict as the reviewer chose, "mine" or "saved", and return the question's place. */
export function resolveConflict(choice) {
  const action = refused(), isEdit = action.action === "edit" || action.action === "write";
  if (isEdit && find(action.place) && (action.isStale || choice === "mine")) resend(action, choices(action)[choice]);
  else if (choice === "mine" && action.isStale) resend(action);
  else blockedEdits(action).forEach(discard);
  return action.place;
}

export function showConflict() {
  const action = refused();
  $("#conflict").hidden = !action;
  if (!action) return;
  const found = find(action.place), contents = choices(action), latest = found?.question.latest;
  const [mine, saved] = [fields(contents.mine), latest?.time ? fields(contents.saved) : {}];
  const isEdit = action.action === "edit" || action.action === "write";
  const where = found ? ` (${labelOf(found.article, contents.mine.figure)}, ${found.question.name})` : "";
  const status = latest && action.isStale && latest.status !== action.seen.status ? ` It is now ${latest.status.replace("pending", "open")}.` : "";
  $("#conflict p").textContent = `Not saved: ${action.reviewer}'s ${NAMES[action.action]}${where}. ${action.refusal}${status}`;
  $("#conflict [value=mine]").textContent = isEdit ? "Keep mine" : `${NAMES[action.action]} it as it is now`;
  $("#conflict [value=mine]").hidden = !found || !(isEdit || action.isStale);
  const row = (name) => element("tr", {}, element("th", {}, name), element("td", {}, mine[name]), element("td", {}, saved[name] ?? ""));
  $("#conflict tbody").replaceChildren(...Object.keys(mine).filter((name) => mine[name] !== (saved[name] ?? "")).map(row));
}
