// Turns key presses and clicks into commands.
import { $ } from "./common.js";

const KEYS = {
  a: "accept", r: "reject", u: "undo", y: "redo", n: "write", m: "nearMisses", j: "next", k: "back",
  arrowdown: "next", arrowup: "back", e: "english", c: "chinese", t: "type", s: "shuffle", o: "nextChoice", "?": "help",
  1: "mark", 2: "mark", 3: "mark", 4: "mark",
  v: "view", "[": "pageBack", "]": "pageOn", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "fit",
};
// A held key, a double tap or a double click does these once.
const ONCE = ["accept", "reject", "write", "overrule", "keep"];
const DOUBLE_TAP_MS = 300;

const CHOICES = "#conflict button, [data-do=overrule]";
const visible = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());

function focusAfter(stops, step = 1) {
  stops.at((stops.indexOf(document.activeElement) + step) % stops.length)?.focus();
}

export function listen(pageCommands) {
  const commands = { ...pageCommands, nextChoice: () => focusAfter(visible(CHOICES)) };
  let last = {}, chosenFrom; // the drop-down list in which the reviewer has just made a choice

  function run(name, value, event) {
    const isDoubleTap = name === last.name && event.timeStamp - last.time < DOUBLE_TAP_MS;
    last = { name, time: event.timeStamp };
    if (!ONCE.includes(name) || !(event.repeat || event.detail > 1 || isDoubleTap)) commands[name]?.(value);
  }

  function commandOf(event, key) {
    const hasControl = event.ctrlKey || event.metaKey;
    if (key === "enter" && hasControl) return "accept";
    if (key === "o" && event.target.matches(CHOICES)) return "nextChoice";
    const isDoneWithList = event.target === chosenFrom && key.length === 1;
    if ((event.target.closest("#form, #conflict") && !isDoneWithList) || event.altKey) return null;
    return hasControl ? { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key] : KEYS[key];
  }

  document.addEventListener("keydown", (event) => {
    if (event.isComposing || $("dialog[open]")) return; // an input method for Chinese uses these keys
    const key = event.key.toLowerCase(), name = commandOf(event, key);
    if (key === "escape") document.activeElement.blur();
    // Tab cycles through the fields and these buttons. Letters typed on a list or a button do nothing.
    if (key === "tab" && event.target.closest("#form, #conflict")) {
      event.preventDefault();
      focusAfter(visible(`#form :is(select, textarea, input), ${CHOICES}`), event.shiftKey ? -1 : 1);
    }
    if (key.length === 1 && !event.ctrlKey && !event.metaKey && event.target.matches(`select, ${CHOICES}`)) event.preventDefault();
    if (!name) return;
    event.preventDefault();
    run(name, key, event);
  });
  document.addEventListener("change", ({ target }) => (chosenFrom = target.matches("select") ? target : null));
  document.addEventListener("focusin", () => (chosenFrom = null));
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-do]");
    if (event.detail) button?.blur(); // or the space bar would press it again
    run(button?.dataset.do, button?.value, event);
  });
}
