// The open question, and what a reviewer can do with it. Only saving waits for the server.
import { $, placeOf, request } from "./common.js";
import { choices, refused, showConflict } from "./conflict.js";
import { fill, markRight, read, showFindings } from "./form.js";
import { listen } from "./keys.js";
import { labelOf, showRail, siblings } from "./rail.js";
import { draft, enqueue, everyQuestion, find, refresh, remember, retrace, reviewer, save, send, settle, stateOf, tab, unsaved } from "./saving.js";
import { showProof, showSource, viewerCommands } from "./viewer.js";

const SAVE_AFTER_MS = 250, REFRESH_EVERY_MS = 1500;
const DONE = {
  write: "Begun", edit: "Edited", accept: "Accepted", reject: "Rejected", overrule: "A finding overruled", undo: "Undone", redo: "Redone",
};
let at; // the open question's place
let shown; // its status and content on the screen; the server refuses a change to anything else
let typedIn = null; // the field whose typing is one step to undo
let touches = 0; // an answer moves the page only if the reviewer has not touched it since asking
let notice = "", outage = ""; // about the open question, and about the server
let queue = Promise.resolve(), timer, isDeciding = false, hasChanged = tab.outbox.length > 0;

/** Steps run one at a time, each after what was typed is saved. None runs if that fails. */
function inTurn(step = () => {}) {
  const [place, touchesBefore] = [at, touches], isUntouched = () => touches === touchesBefore;
  queue = queue.then(async () => {
    const summary = () => `${tab.outbox.map((change) => change.refusal ?? "waits")} ${outage}`, before = summary();
    let isQuiet = false;
    try {
      await save();
      isQuiet = (await step(isUntouched)) === false;
      outage = "";
    } catch (error) {
      if (!(error.status < 500)) outage = error.message;
      else {
        if (isUntouched() && find(error.place ?? place)) show(error.place ?? place);
        if (at === (error.place ?? place)) notice = error.message;
      }
    }
    if (!isQuiet || summary() !== before) showState(); // a needless redraw would drop a selection
  });
  return queue;
}

/** Fill the fields, unless they hold the question as it is already. */
function show(place) {
  const [state, { article }] = [stateOf(place), find(place)], isOther = place !== at;
  const isFilled = !isOther && JSON.stringify(state.content) === JSON.stringify(shown.content);
  [at, shown, typedIn, notice] = [place, state, null, ""];
  if (!isFilled) fill(state.content, draft);
  if (isOther) {
    history.replaceState(null, "", `#${place}`);
    document.activeElement.blur();
    $("#form").scrollTop = 0;
    showSource(article, state.content);
  }
  showState();
  $("#rail [aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
}

function open(place) {
  touches += 1;
  show(place);
  inTurn(async (isUntouched) => (await refresh()) && isUntouched() && find(place) && show(place));
}

function showState() {
  const { article, question } = find(at) ?? {}, isUnsaved = tab.outbox.length > 0;
  const alerts = [outage && `${isUnsaved ? "Not saved yet. " : ""}${outage}`, notice, ...draft.problems.map((each) => `Left out: ${each}`)];
  $("#alert").textContent = alerts.filter(Boolean).join("\n");
  $("#alert").hidden = !$("#alert").textContent;
  $("#saved").textContent = !isUnsaved ? (hasChanged ? "Saved" : "") : outage || refused() ? "Not saved" : "Saving…";
  $("#who").textContent = reviewer() ?? "";
  $("#empty").hidden = Boolean(at);
  showConflict();
  showRail(draft.articles, question, { open, write });
  if (!question) return;
  const { action, reviewer: who, time } = question.latest, { status, content } = shown;
  const same = siblings(article, content.figure);
  $("#title").textContent = `${labelOf(article, content.figure)} · ${same.indexOf(question) + 1} of ${same.length}`;
  Object.assign($("#status"), { className: status, textContent: status === "pending" ? "open" : status });
  const author = question.model ? `Proposed by ${question.model}.` : "Written by a person.";
  $("#trail").textContent = who ? `${author} ${DONE[action]} by ${who}, ${new Date(time).toLocaleString()}.` : author;
  showFindings(question.findings);
  showProof(content.pages);
}

/** Every question, starting after the open one and going round. */
function others() {
  const all = everyQuestion(), here = all.findIndex(({ place }) => place === at);
  return [...all.slice(here + 1), ...all.slice(0, Math.max(here, 0))];
}

const nextOpen = () => others().find(({ question }) => question.latest.status === "pending");

function edited(field) {
  const content = read();
  enqueue({ place: at, action: "edit", seen: shown, content, goes_on: field !== null && field === typedIn });
  [shown, typedIn, notice, hasChanged] = [{ ...shown, content }, field, "", true];
  touches += 1;
  $("#saved").textContent = outage || refused() ? "Not saved" : "Saving…";
  timer ??= setTimeout(() => {
    timer = null;
    inTurn();
  }, field ? SAVE_AFTER_MS : 0);
}

/** Send a change to the question that is on the screen now, as it is now. */
function change(body, then = () => {}) {
  const [place, seen] = [at, shown];
  typedIn = null;
  return inTurn(async (isUntouched) => {
    if (unsaved(place).length) return;
    await refresh();
    await send(place, { ...body, seen }).catch(async (error) => {
      await refresh();
      throw error;
    });
    hasChanged = true;
    notice = "";
    then(place, isUntouched());
  });
}

async function decide(action) {
  isDeciding = true;
  await change({ action }, (place, isUntouched) => {
    const status = `${action}ed`;
    for (const typedSince of unsaved(place)) typedSince.seen = { ...typedSince.seen, status };
    if (place === at) shown = { ...shown, status };
    if (isUntouched) show(nextOpen()?.place ?? place);
  });
  isDeciding = false;
}

function write(article, image) {
  const task = image ? "sfqa" : "fdqa", blank = { en: "", zh: "" };
  const content = {
    task, figure: image, question_type: draft.types[task][0], capability: null, text: blank, reasoning: "",
    options: Array(4).fill({ ...blank, structure: "", is_right: false, origin: "" }),
    pages: article.figures.find((each) => each.image === image)?.pages ?? [],
  };
  const place = placeOf(article, { name: `new-${crypto.randomUUID().slice(-10)}` });
  enqueue({ place, action: "write", content });
  hasChanged = true;
  open(place);
  $("#text-en").focus();
}

function retraceStep(action) {
  typedIn = null;
  inTurn(async (isUntouched) => {
    if (tab.outbox.length) return;
    const place = await retrace(action, at);
    hasChanged = true;
    if (isUntouched() || place === at) show(place);
  });
}

function nearMisses() {
  const content = read(), right = content.options.filter((option) => option.is_right);
  inTurn(async (isUntouched) => {
    if (right.length !== 1 || !right[0].structure.trim()) {
      throw Object.assign(new Error("First mark one option as right, and give it a structure."), { status: 400 });
    }
    const { structure, wrong } = await request("/api/near-misses", { structure: right[0].structure });
    if (!isUntouched()) return;
    const options = content.options.map((option) => ({ ...(option.is_right ? { ...option, structure } : wrong.pop()), en: right[0].en, zh: right[0].zh }));
    fill({ ...content, options }, draft);
    edited(null);
  });
}

function keep(choice) {
  const { place } = refused();
  settle(place, choices()[choice]);
  if (find(place)) open(place);
  else showState();
}

function askName() {
  $("#name").value = reviewer() ?? "";
  $("#naming").showModal();
}

const onQuestion = (commands, isReady) =>
  Object.fromEntries(Object.entries(commands).map(([name, run]) => [name, (value) => find(at) && isReady() && run(value)]));

listen({
  // Until a decision is answered, these would hit a question that the reviewer has done with.
  ...onQuestion({
    accept: () => decide("accept"),
    reject: () => decide("reject"),
    mark: (key) => markRight(key - 1),
    nearMisses,
    overrule: (finding) => change({ action: "overrule", finding }),
    type() {
      $("#type").selectedIndex = ($("#type").selectedIndex + 1) % $("#type").length;
      $("#type").dispatchEvent(new Event("input", { bubbles: true }));
    },
  }, () => !isDeciding),
  ...onQuestion({
    ...viewerCommands,
    undo: () => retraceStep("undo"),
    redo: () => retraceStep("redo"),
    write: () => write(find(at).article, shown.content.figure),
    next: () => open(others().at(0)?.place ?? at),
    back: () => open(others().at(-1)?.place ?? at),
    english: () => $("#text-en").focus(),
    chinese: () => $("#text-zh").focus(),
  }, () => true),
  keep,
  help: () => $("#keys").showModal(),
});
$("#form").addEventListener("input", ({ target }) => edited(target.matches("textarea, input") ? target : null));
$("#form").addEventListener("focusin", () => {
  typedIn = null;
  touches += 1;
});
window.addEventListener("beforeunload", (event) => tab.outbox.length && event.preventDefault());
$("#who").onclick = askName;
$("#naming").onclose = () => reviewer() || askName();
$("#naming form").onsubmit = () => {
  tab.reviewer = $("#name").value.trim();
  localStorage.setItem("reviewer", tab.reviewer);
  remember();
  showState();
  document.activeElement.blur();
};

const first = find(location.hash.slice(1)) ?? nextOpen() ?? others()[0];
if (first) show(first.place);
else showState();
if (!reviewer()) askName();
(function keepUp() {
  inTurn(refresh).then(() => setTimeout(keepUp, REFRESH_EVERY_MS));
})();
