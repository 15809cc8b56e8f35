// The open question, and what a reviewer can do with it. The page never waits for the server.
import { $, placeOf, request, same } from "./common.js";
import { resolveConflict, showConflict } from "./conflict.js";
import { draft, everyQuestion, find, refresh } from "./draft.js";
import { fill, markRight, read, showFindings } from "./form.js";
import { listen } from "./keys.js";
import { enqueue, discard, listQueued, refused, undoOrRedo, save, stateOf, unsaved } from "./queue.js";
import { labelOf, showRail, siblings } from "./rail.js";
import { adoptQueues, persist, tab } from "./storage.js";
import { showProof, showSource, viewerCommands } from "./viewer.js";

const SAVE_AFTER_MS = 250, REFRESH_EVERY_MS = 1500, HUNG_AFTER_MS = 4000;
const READING_MS = 1000; // a colleague's change counts as seen once it has been on the screen this long
const DONE = {
  write: "Begun", edit: "Edited", accept: "Accepted", reject: "Rejected", overrule: "A finding overruled", undo: "Undone", redo: "Redone",
};
let reviewer = tab.reviewer || draft.reviewer || localStorage.getItem("reviewer");
let at; // the open question's place
let shown; // its status and content on the screen; the server refuses a change to anything else
let replaced; // `{ state, time }`: what was on the screen until a colleague's change came
let pendingAccept; // an Accept that moves the page on once the server has checked the edits before it
let typedIn = null; // the field whose typing is one step to undo
let notice = "", outage = ""; // about the open question, and about the server
let lastSync = Promise.resolve(), timer, hasChanged = tab.queue.length > 0;

/** Send the queue, and read what others have changed. One exchange runs at a time. */
function sync() {
  lastSync = lastSync.then(async () => {
    const hung = setTimeout(() => showOutage("The review server does not answer."), HUNG_AFTER_MS);
    try {
      await adoptQueues();
      const hadWork = tab.queue.some((action) => !action.refusal) || Boolean(outage);
      hasChanged ||= hadWork;
      await save();
      const hasRemoteChanges = await refresh();
      outage = "";
      if (hadWork || hasRemoteChanges || $("#conflict").hidden === Boolean(refused())) redraw(); // a needless redraw would drop a selection
    } catch (error) {
      showOutage(error.message);
    } finally {
      clearTimeout(hung);
    }
  });
  return lastSync;
}

function showOutage(message) {
  outage = message;
  redraw();
}

/** Bring the screen up to date with the draft and the queue. */
function redraw() {
  listQueued();
  const [first] = unsaved(at);
  // If there is nothing to choose between, a notice on the open question is enough.
  const needsOnlyNotice = first?.refusal && !first.isStale && !["edit", "write"].includes(first.action);
  if (needsOnlyNotice) {
    notice = first.refusal;
    discard(first);
    pendingAccept = null;
    sync();
  }
  if (pendingAccept && (outage || !tab.queue.includes(pendingAccept))) moveOn();
  else if (refused()?.place === at) pendingAccept = null;
  if (find(at) && !same(stateOf(at), shown)) {
    const { reviewer: who } = find(at).question.latest;
    if (who && who !== reviewer && !needsOnlyNotice) {
      replaced = { state: shown, time: Date.now() };
      notice = `${who} changed this question just now.`;
    }
    shown = stateOf(at);
    typedIn = null;
    fill(shown.content, draft);
  }
  showState();
}

function show(place) {
  const { article } = find(place), isOther = place !== at;
  at = place;
  shown = stateOf(place);
  notice = "";
  typedIn = replaced = pendingAccept = null;
  fill(shown.content, draft);
  if (isOther) {
    history.replaceState(null, "", `#${place}`);
    document.activeElement.blur();
    $("#form").scrollTop = 0;
    showSource(article, shown.content);
  }
  showState();
  $("#rail [aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
}

function showSaved() {
  const waiting = outage || refused() ? "Not saved" : "Saving…";
  $("#saved").textContent = tab.queue.length ? waiting : hasChanged ? "Saved" : "";
}

function showState() {
  const { article, question } = find(at) ?? {};
  const unsavedYet = `Not saved yet${tab.isKept ? "; this browser keeps it" : ", so keep this tab open"}. `;
  const alerts = [outage && `${tab.queue.length ? unsavedYet : ""}${outage}`, notice, ...draft.problems.map((problem) => `Left out: ${problem}`)];
  $("#alert").textContent = alerts.filter(Boolean).join("\n");
  $("#alert").hidden = !$("#alert").textContent;
  $("#who").textContent = reviewer ?? "";
  $("#empty").hidden = Boolean(at);
  showSaved();
  showConflict();
  showRail(draft.articles, question, { open: show, write, statusOf });
  if (!question) return;
  const { action, reviewer: who, time } = question.latest, { status, content } = shown;
  const group = siblings(article, content.figure);
  $("#title").textContent = `${labelOf(article, content.figure)} · ${group.indexOf(question) + 1} of ${group.length}`;
  Object.assign($("#status"), { className: status, textContent: status === "pending" ? "open" : status });
  const author = question.model ? `Proposed by ${question.model}.` : "Written by a person.";
  $("#trail").textContent = who ? `${author} ${DONE[action]} by ${who}, ${new Date(time).toLocaleString()}.` : author;
  showFindings(question.findings);
  showProof(content.pages);
}

/** The other questions, starting after the open one and wrapping around. */
function others() {
  const all = everyQuestion(), here = all.findIndex(({ place }) => place === at);
  return [...all.slice(here + 1), ...all.slice(0, Math.max(here, 0))];
}

const statusOf = (article, question) => (unsaved(placeOf(article, question)).at(-1)?.after ?? question.latest).status;
const nextOpen = () => others().find(({ article, question }) => statusOf(article, question) === "pending");
const moveOn = () => show(nextOpen()?.place ?? at);

/** Queue an action on the open question, which makes these `changes` to what is shown. */
function act(action, changes, details = {}) {
  const after = { ...shown, ...changes };
  const queued = enqueue({ place: at, action, reviewer, seen: shown, after, ...details });
  shown = after;
  typedIn = null;
  notice = "";
  hasChanged = true;
  showSaved();
  return queued;
}

function edited(field) {
  act("edit", { content: read() }, { goes_on: field !== null && field === typedIn });
  typedIn = field;
  pendingAccept = replaced = null;
  timer ??= setTimeout(() => {
    timer = null;
    sync();
  }, field ? SAVE_AFTER_MS : 0);
}

function decide(action) {
  if (pendingAccept) return; // the reviewer has already accepted this question
  const areFindingsCurrent = !unsaved(at).length;
  const error = find(at).question.findings.find((finding) => finding.severity === "error" && !finding.overruled_by);
  if (action === "accept" && areFindingsCurrent && error) return showNotice(`Not accepted. ${error.message}`);
  const seen = replaced && Date.now() - replaced.time < READING_MS ? replaced.state : shown;
  const queued = act(action, { status: `${action}ed` }, { seen });
  if (action === "reject" || areFindingsCurrent || outage) moveOn();
  else pendingAccept = queued;
  sync();
}

function showNotice(message) {
  notice = message;
  showState();
}

function write(article, image) {
  const task = image ? "sfqa" : "fdqa", blank = { en: "", zh: "" };
  const content = {
    task, figure: image, question_type: draft.types[task][0], capability: null, text: blank, reasoning: "", unread_pages: "",
    options: Array(4).fill({ ...blank, structure: "", is_right: false, origin: "" }),
    pages: article.figures.find((figure) => figure.image === image)?.pages ?? [],
  };
  const place = placeOf(article, { name: `new-${crypto.randomUUID().slice(-10)}` });
  // Undoing a new question rejects it.
  enqueue({ place, action: "write", reviewer, seen: { status: "rejected", content }, after: { status: "pending", content } });
  hasChanged = true;
  show(place);
  $("#text-en").focus();
  sync();
}

function undoOrRedoStep(action) {
  const queued = undoOrRedo(action, at, reviewer);
  if (!queued) return showNotice(`You have nothing to ${action}.`);
  hasChanged = true;
  show(queued.place);
  sync();
}

function setOptions(options) {
  fill({ ...read(), options }, draft);
  edited(null);
}

async function nearMisses() {
  const [place, content] = [at, read()], right = content.options.filter((option) => option.is_right);
  if (right.length !== 1 || !right[0].structure.trim()) return showNotice("First mark one option as right, and give it a structure.");
  try {
    const { structure, wrong } = await request("/api/near-misses", { structure: right[0].structure });
    if (at !== place || !same(read().options, content.options)) return;
    setOptions(content.options.map((option) => ({ ...(option.is_right ? { ...option, structure } : wrong.pop()), en: right[0].en, zh: right[0].zh })));
  } catch (error) {
    if (at === place) showNotice(error.message);
  }
}

function shuffle() {
  const drawn = read().options.map((option) => ({ option, sortKey: Math.random() }));
  setOptions(drawn.sort((a, b) => a.sortKey - b.sortKey).map(({ option }) => option));
}

function keep(choice) {
  const place = resolveConflict(choice);
  if (find(place)) show(place);
  else showState();
  sync();
}

function askName() {
  $("#name").value = reviewer ?? "";
  $("#naming").showModal();
}

const onQuestion = (commands) =>
  Object.fromEntries(Object.entries(commands).map(([name, run]) => [name, (value) => find(at) && run(value)]));

listen({
  ...onQuestion({
    ...viewerCommands,
    accept: () => decide("accept"),
    reject: () => decide("reject"),
    mark: (key) => markRight(key - 1),
    nearMisses,
    shuffle,
    overrule(finding) {
      act("overrule", {}, { finding });
      sync();
    },
    type() {
      $("#type").selectedIndex = ($("#type").selectedIndex + 1) % $("#type").length;
      $("#type").dispatchEvent(new Event("input", { bubbles: true }));
    },
    undo: () => undoOrRedoStep("undo"),
    redo: () => undoOrRedoStep("redo"),
    write: () => write(find(at).article, shown.content.figure),
    next: () => show(others().at(0)?.place ?? at),
    back: () => show(others().at(-1)?.place ?? at),
    english: () => $("#text-en").focus(),
    chinese: () => $("#text-zh").focus(),
  }),
  keep,
  help: () => $("#keys").showModal(),
});
$("#form").addEventListener("input", ({ target }) => edited(target.matches("textarea, input") ? target : null));
$("#form").addEventListener("focusin", () => {
  typedIn = pendingAccept = null;
});
window.addEventListener("beforeunload", (event) => {
  if (tab.queue.length) event.preventDefault();
});
$("#who").onclick = askName;
$("#naming").onclose = () => {
  if (!reviewer) askName();
};
$("#naming form").onsubmit = () => {
  reviewer = tab.reviewer = $("#name").value.trim();
  typedIn = null;
  localStorage.setItem("reviewer", reviewer);
  persist();
  showState();
  document.activeElement.blur();
};

listQueued();
const first = find(location.hash.slice(1)) ?? find(tab.queue.at(-1)?.place) ?? nextOpen() ?? others()[0];
if (first) show(first.place);
else showState();
if (!reviewer) askName();
(function poll() {
  sync().then(() => setTimeout(poll, REFRESH_EVERY_MS));
})();
