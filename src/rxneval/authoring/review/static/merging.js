// A three-way merge of two people's edits of one question.
import { same } from "./common.js";

/** Return `{ content, hasConflict }`. Where both changed one field, `prefer` says whose is taken. */
export function merge(base, mine, saved, prefer = "mine") {
  let hasConflict = false;

  function pick(before, own, other) {
    if (same(before, own) || same(own, other)) return other;
    if (same(before, other)) return own;
    hasConflict = true;
    return prefer === "mine" ? own : other;
  }

  const versions = [base, mine, saved];
  const field = (read) => pick(...versions.map(read));
  const keys = versions.map(({ options }) => options.map((option) => option.is_right));
  const wording = ({ en, zh, structure }) => [en, zh, structure];
  // One person's new answer must not fall on an option that the other has rewritten.
  const movesOntoRewritten = (mover, writer) => base.options.some((option, place) =>
    keys[mover][place] !== keys[writer][place] && keys[mover][place] !== option.is_right
    && !same(wording(option), wording(versions[writer].options[place])));

  function mergedOptions() {
    if (movesOntoRewritten(1, 2) || movesOntoRewritten(2, 1)) return field((version) => version.options);
    return pick(...keys).map((is_right, place) => ({
      en: field((version) => version.options[place].en),
      zh: field((version) => version.options[place].zh),
      is_right,
      ...field(({ options }) => ({ structure: options[place].structure, origin: options[place].origin })),
    }));
  }

  const content = {
    ...saved,
    question_type: field((version) => version.question_type),
    capability: field((version) => version.capability),
    text: { en: field((version) => version.text.en), zh: field((version) => version.text.zh) },
    options: mergedOptions(),
    reasoning: field((version) => version.reasoning),
    ...field(({ pages, unread_pages }) => ({ pages, unread_pages })),
  };
  return { content, hasConflict };
}
