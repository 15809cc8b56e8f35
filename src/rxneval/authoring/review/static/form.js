// The question's fields. They are the only copy of what is being typed.
import { $, element, request, same } from "./common.js";

const LETTERS = "ABCD", DRAW_AFTER_MS = 120, MAX_PAGE = 500;
const form = $("#form");
const rows = [...LETTERS].map((letter) => {
  const row = $("#option").content.firstElementChild.cloneNode(true);
  $(".letter", row).textContent = letter;
  for (const [name, label] of [["en", "English"], ["zh", "Chinese"], ["structure", "structure"]]) {
    $(`.${name}`, row).ariaLabel = `Option ${letter}, ${label}`;
    $(`.${name}`, row).placeholder ||= label;
  }
  return row;
});
$("#options").append(...rows);
let shown, shownFindings, englishWord;

export function fill(content, draft) {
  shown = content;
  englishWord ??= new RegExp(draft.english_word);
  form.hidden = false;
  const list = (select, values, blank) => {
    if (select.task === content.task) return;
    select.task = content.task;
    select.replaceChildren(...blank, ...values.map((name) => element("option", {}, name)));
  };
  // Setting a field to the value that it already has would move the caret.
  const set = (field, value) => {
    if (field.value !== value) field.value = value;
  };
  list($("#type"), draft.types[content.task], []);
  list($("#capability"), draft.capabilities, [element("option", { value: "" }, "capability…")]);
  set($("#type"), content.question_type);
  set($("#capability"), content.capability ?? "");
  $("#capability").hidden = content.task === "sfqa";
  set($("#text-en"), content.text.en);
  set($("#text-zh"), content.text.zh);
  set($("#reasoning"), content.reasoning);
  set($("#pages"), [...content.pages, content.unread_pages].filter(Boolean).join(", "));
  rows.forEach((row, place) => {
    const option = content.options[place];
    for (const name of ["en", "zh", "structure"]) set($(`.${name}`, row), option[name]);
    row.sharedText = null;
    $(".origin", row).textContent = option.origin;
    row.classList.toggle("right", option.is_right);
  });
  refresh(0);
}

export function read() {
  return {
    ...shown,
    question_type: $("#type").value,
    capability: $("#capability").value || null,
    text: { en: $("#text-en").value, zh: $("#text-zh").value },
    reasoning: $("#reasoning").value,
    ...pagesIn($("#pages").value),
    options: rows.map((row) => ({
      en: $(".en", row).value,
      zh: $(".zh", row).value,
      structure: $(".structure", row).value,
      is_right: row.classList.contains("right"),
      origin: $(".origin", row).textContent,
    })),
  };
}

/** Parse the pages field. Anything that is not a page number, such as "S3", is kept as it was typed. */
function pagesIn(text) {
  const pages = new Set(), unread = [];
  for (const part of text.split(/[,;，、；]/).map((piece) => piece.trim()).filter(Boolean)) {
    const words = part.normalize("NFKC").replace(/^pp?\.?\s*/, "").replace(/\s*[-–]\s*/g, "-").split(/\s+/);
    const ranges = words.map((word) => /^(\d+)(?:-(\d+))?$/.exec(word) ?? []).map(([, first, last]) => [+first, +(last ?? first)]);
    if (!ranges.every(([first, last]) => first >= 1 && first <= last && last <= MAX_PAGE)) unread.push(part);
    else for (const [first, last] of ranges) for (let page = first; page <= last; page++) pages.add(page);
  }
  return { pages: [...pages].sort((a, b) => a - b), unread_pages: unread.join(", ") };
}

export function markRight(place) {
  if (shown.task === "fdqa") rows[place].classList.toggle("right");
  else rows.forEach((row, other) => row.classList.toggle("right", other === place));
  rows[place].dispatchEvent(new Event("input", { bubbles: true }));
}

export function showFindings(findings) {
  if (same(findings, shownFindings)) return; // a new button would lose the focus
  shownFindings = findings;
  const item = ({ severity, message, may_overrule, overruled_by }) => {
    if (overruled_by) return element("li", { className: "overruled" }, `${message} Overruled by ${overruled_by}.`);
    const button = element("button", { type: "button", value: message, hidden: !may_overrule }, "Overrule");
    button.dataset.do = "overrule";
    return element("li", { className: severity }, element("span", {}, message), button);
  };
  const items = (wanted) => findings.filter(wanted).map(item);
  const isLocal = (finding) => finding.options && finding.options.length < 3;
  $("#findings").replaceChildren(...items((finding) => !isLocal(finding)));
  rows.forEach((row, place) => {
    $(".flags", row).replaceChildren(...items((finding) => isLocal(finding) && finding.options.includes(LETTERS[place])));
  });
}

function refresh(delay) {
  const content = read(), isNone = !content.options.some((option) => option.is_right);
  $("#key").textContent = content.task === "sfqa" ? ""
    : isNone ? "No option is right, so the key is E: none of the above." : "Any number of options may be right.";
  draw($("#stem-drawings"), { text: content.text.en }, delay);
  rows.forEach((row, place) => {
    const { structure, en, is_right } = content.options[place];
    $(".letter", row).ariaPressed = is_right;
    row.classList.toggle("drawn", Boolean(structure.trim()));
    draw($(".drawings", row), { structure, text: en }, delay);
  });
  fitFields();
}

function fitFields() {
  const top = form.scrollTop;
  for (const field of form.querySelectorAll("textarea")) {
    field.style.height = "0";
    field.style.height = `${field.scrollHeight + 2}px`;
  }
  form.scrollTop = top;
}

/** Draw the structures after `delay`. A response that arrives after a newer keystroke is dropped. */
function draw(place, typed, delay) {
  const wanted = JSON.stringify(typed);
  if (place.wanted === wanted) return;
  place.wanted = wanted;
  if (!delay) place.replaceChildren();
  setTimeout(async () => {
    if (place.wanted !== wanted) return;
    const drawings = await request("/api/drawings", typed).catch(() => []);
    if (place.wanted !== wanted) return;
    place.replaceChildren(...drawings.map(({ svg, fault }) => svg
      ? element("img", { alt: "The structure", src: `data:image/svg+xml,${encodeURIComponent(svg)}` })
      : element("p", { title: fault }, "It cannot be drawn")));
    fitFields();
  }, delay);
}

rows.forEach((row, place) => {
  $(".letter", row).onclick = () => markRight(place);
  $(".structure", row).oninput = () => ($(".origin", row).textContent = "");
  // A number or formula that is the same in both languages stays the same. Once the English has a
  // word, the Chinese goes back to what it was, so that the check of the languages reports it.
  const [english, chinese] = [$(".en", row), $(".zh", row)];
  english.addEventListener("beforeinput", () => {
    if (!row.sharedText && english.value === chinese.value) row.sharedText = chinese.value;
  });
  english.addEventListener("input", () => {
    if (row.sharedText) chinese.value = englishWord.test(english.value) ? row.sharedText : english.value;
  });
  chinese.addEventListener("input", () => (row.sharedText = null));
});
form.addEventListener("mousedown", (event) => {
  if (event.target.closest("button")) event.preventDefault();
});
form.addEventListener("input", () => refresh(DRAW_AFTER_MS));
form.addEventListener("focusin", fitFields);
form.onsubmit = (event) => event.preventDefault();
window.addEventListener("resize", fitFields);
