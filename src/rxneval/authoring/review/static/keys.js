// From keys and clicks to commands.
import { $ } from "./common.js";

const KEYS = {
  a: "accept", r: "reject", u: "undo", y: "redo", n: "write", m: "nearMisses", j: "next", k: "back",
  arrowdown: "next", arrowup: "back", e: "english", c: "chinese", t: "type", "?": "help",
  1: "mark", 2: "mark", 3: "mark", 4: "mark",
  v: "view", "[": "pageBack", "]": "pageOn", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "fit",
};
// A held key, a double tap or a double click does these once.
const ONCE = ["accept", "reject", "write", "overrule", "keep"];
const DOUBLE_TAP_MS = 300;

export function listen(commands) {
  let last = {};

  function run(name, value, event) {
    const isDoubleTap = name === last.name && event.timeStamp - last.time < DOUBLE_TAP_MS;
    last = { name, time: event.timeStamp };
    if (!ONCE.includes(name) || !(event.repeat || event.detail > 1 || isDoubleTap)) commands[name]?.(value);
  }

  function commandOf(event, key) {
    const hasControl = event.ctrlKey || event.metaKey;
    if (key === "enter" && hasControl) return "accept";
    if (event.target.closest("#form") || event.altKey) return null;
    return hasControl ? { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key] : KEYS[key];
  }

  document.addEventListener("keydown", (event) => {
    if (event.isComposing || $("dialog[open]")) return; // an input method for Chinese uses these keys
    const key = event.key.toLowerCase(), name = commandOf(event, key);
    if (key === "escape") document.activeElement.blur();
    if (!name) return;
    event.preventDefault();
    run(name, key, event);
  });
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-do]");
    if (event.detail) button?.blur(); // or the space bar would press it again
    run(button?.dataset.do, button?.value, event);
  });
}
