// A tab's state in the browser's storage. If the tab is closed, another tab takes over its queue.
import { draft } from "./draft.js";

const PREFIX = `queue/${draft.id}/`, RELOAD_WAIT_MS = 500, RELOAD_MS = 5000;
const freeSince = new Map();
const ownKey = PREFIX + crypto.randomUUID();

/** A reload keeps the reviewer's name and their steps to undo. */
export const tab = { reviewer: null, undo: [], redo: [], ...JSON.parse(sessionStorage.getItem(draft.id)), queue: [] };

/** Write the tab's state to storage. If the browser has no room, `tab.isKept` is false. */
export function persist() {
  const { queue, reviewer, undo, redo } = tab;
  try {
    if (queue.length) localStorage.setItem(ownKey, JSON.stringify(queue));
    else localStorage.removeItem(ownKey);
    tab.isKept = true;
    sessionStorage.setItem(draft.id, JSON.stringify({ reviewer, undo, redo, key: ownKey }));
  } catch {
    tab.isKept = false;
  }
}

/** A tab holds the lock of its queue for as long as it lives, so a free lock means a closed tab. */
function takeOver(key, options, graceMs = 0) {
  return navigator.locks.request(key, options, (lock) => {
    const left = lock && JSON.parse(localStorage.getItem(key));
    if (!left) return;
    if (!freeSince.has(key)) freeSince.set(key, performance.now());
    if (performance.now() - freeSince.get(key) < graceMs) return;
    tab.queue.unshift(...left.filter(({ id }) => !tab.queue.some((own) => own.id === id)));
    persist();
    if (tab.isKept) localStorage.removeItem(key);
  });
}

/** Take over what closed tabs left unsaved. The oldest goes first. A tab that is only being
 * reloaded has `graceMs` to take its own queue back. */
export async function adoptQueues(graceMs = RELOAD_MS) {
  const started = (key) => JSON.parse(localStorage.getItem(key))?.[0].time ?? 0;
  const others = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX) && key !== ownKey);
  for (const key of others.sort((a, b) => started(b) - started(a))) await takeOver(key, { ifAvailable: true }, graceMs);
}

await new Promise((held) => navigator.locks.request(ownKey, () => {
  held();
  return new Promise(() => {});
}));
// After a reload, the previous page may need a moment to release its lock. A duplicated tab times out.
if (tab.key && localStorage.getItem(tab.key)) await takeOver(tab.key, { signal: AbortSignal.timeout(RELOAD_WAIT_MS) }).catch(() => {});
await adoptQueues(0);
persist();
