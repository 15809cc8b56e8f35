// The queue of unsaved actions. Every action waits here until the server has stored it, or until
// the reviewer has been told why it was refused.
//
// An action has the question's `place` (its id), the state that the reviewer had `seen`, and the
// state `after` it. `stepId` links it to its undo step, whose number comes from the server.
import { request, same } from "./common.js";
import { find, listUnsaved, refresh, savedState, updateArticle } from "./draft.js";
import { merge } from "./merging.js";
import { persist, tab } from "./storage.js";

const STALE = 409, MAX_STEPS_KEPT = 200;

export const unsaved = (place) => tab.queue.filter((item) => item.place === place);
export const refused = () => tab.queue.find((item) => item.refusal);

/** A question as the reviewer should see it, including their unsaved actions. */
export const stateOf = (place) => unsaved(place).at(-1)?.after ?? savedState(place);

export function listQueued() {
  for (const { place, after } of tab.queue) listUnsaved(place, after.content);
}

function push(action) {
  const queued = { ...action, id: crypto.randomUUID(), time: Date.now() };
  tab.queue.push(queued);
  listQueued();
  persist();
  return queued;
}

/** Queue a new step. With `goes_on`, an edit is part of the step before it. */
export function enqueue(action) {
  const { place, seen, after } = action, last = unsaved(place).at(-1);
  const goes_on = Boolean(action.goes_on) && tab.undo.at(-1)?.place === place;
  if (goes_on) tab.undo.at(-1).after = after;
  else tab.undo = [...tab.undo.slice(-MAX_STEPS_KEPT), { place, stepId: crypto.randomUUID(), before: seen, after }];
  tab.redo = [];
  const { stepId } = tab.undo.at(-1);
  // An action that was sent is never changed: it may be on disk even though no response came.
  if (last?.stepId !== stepId || last.isSent || !same(last.after, seen)) return push({ ...action, goes_on, stepId });
  last.after = after;
  persist();
  return last;
}

/** Queue an undo or a redo, and return it. With no steps in this tab, undo the open question's last. */
export function undoOrRedo(action, openPlace, reviewer) {
  const state = stateOf(openPlace), mayUndoOpen = find(openPlace).question.last_step || unsaved(openPlace).length;
  const fallback = action === "undo" && mayUndoOpen && { place: openPlace, stepId: crypto.randomUUID(), before: state, after: state };
  const done = tab[action].pop() ?? fallback;
  if (!done) return null;
  tab[action === "undo" ? "redo" : "undo"].push(done);
  const { place, stepId, step } = done;
  return push({ place, action, reviewer, stepId, step, after: action === "undo" ? done.before : done.after });
}

/** Discard an action, together with any undo or redo of it. */
export function discard(action) {
  const isItsUndoOrRedo = ({ stepId, action: name }) => stepId === action.stepId && ["undo", "redo"].includes(name);
  tab.queue = tab.queue.filter((item) => item !== action && !isItsUndoOrRedo(item));
  for (const name of ["undo", "redo"]) tab[name] = tab[name].filter(({ stepId }) => stepId !== action.stepId);
  persist();
}

/** The refused action, and the edits that were typed straight after it. */
export function blockedEdits(action) {
  const later = tab.queue.slice(tab.queue.indexOf(action)).filter(({ place }) => place === action.place);
  const end = later.findIndex((item) => item.action !== "edit");
  return action.action === "edit" ? later.slice(0, end < 0 ? undefined : end) : [action];
}

/** Send a refused action again, for the question as it is now. An edit gets this `content`. */
export function resend(action, content) {
  const [, ...joined] = blockedEdits(action), seen = savedState(action.place);
  tab.queue = tab.queue.filter((item) => !joined.includes(item));
  for (const item of [...tab.queue, ...tab.undo, ...tab.redo]) {
    if (joined.some(({ stepId }) => stepId === item.stepId)) item.stepId = action.stepId;
  }
  const after = content ? { ...seen, content } : { ...action.after, content: seen.content };
  Object.assign(action, { seen, after, goes_on: false, isSent: false, refusal: null, isStale: false });
  persist();
}

function numberStep({ stepId }, step) {
  for (const item of [...tab.queue, ...tab.undo, ...tab.redo]) {
    if (item.stepId === stepId) item.step = step ?? 0;
  }
}

async function post(queued) {
  const { place, action, reviewer, seen, after, goes_on, finding, step } = queued;
  const body = { action, reviewer, seen, goes_on, finding, step, content: after.content };
  const answer = await request(`/api/articles/${place.replace("/", "/questions/")}`, body);
  updateArticle(answer.article);
  tab.queue = tab.queue.filter((item) => item !== queued);
  if (action !== "undo" && action !== "redo") numberStep(queued, answer.step);
}

/** Handle a refused action. If a colleague's change does not conflict with it, send it again. */
async function onRefusal(action, error) {
  await refresh();
  const isStale = error.status === STALE, saved = savedState(action.place);
  if (isStale && !same(saved, action.seen)) {
    if (action.action === "overrule") return resend(action);
    const merged = action.action === "edit" && merge(action.seen.content, blockedEdits(action).at(-1).after.content, saved.content);
    if (merged && !merged.hasConflict) return resend(action, merged.content);
  }
  Object.assign(action, { refusal: error.message, isStale });
}

/** Send all that can be sent. A refused action holds back the later ones to its question. */
export async function save() {
  const next = () => tab.queue.find(({ place }) => !unsaved(place)[0].refusal);
  for (let action = next(); action; action = next()) {
    action.isSent = true;
    if (action.action === "undo" && action.step === undefined) numberStep(action, find(action.place)?.question.last_step);
    persist();
    try {
      await post(action);
    } catch (error) {
      if (!(error.status < 500)) throw error;
      await onRefusal(action, error);
    } finally {
      listQueued();
      persist();
    }
  }
}
