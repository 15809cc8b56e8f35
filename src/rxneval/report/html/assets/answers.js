// The browser of wrong answers: filters, and one answer at a time.

async function answerBrowser(card) {
  const bundles = document.querySelectorAll(`script[id^="answers-${card.dataset.answers}-"]`);
  const answers = (await Promise.all([...bundles].map((bundle) => stored(bundle.id)))).flat();
  const filters = Object.entries({ run: "runs", language: "languages", type: "types", reason: "outcomes" }).map(
    ([key, plural]) => {
      const values = [...new Set(answers.map((answer) => answer[key]))];
      const options = [`All ${plural}`, ...values].map((text) => el("option", "", text));
      const select = Object.assign(el("select", "", options), { ariaLabel: `Filter by ${key}`, onchange: () => show(0) });
      return { select, keeps: (answer) => !select.selectedIndex || answer[key] === values[select.selectedIndex - 1] };
    },
  );
  let place = 0;
  const [count, holder] = [el("span", "count"), el("div")];
  const [previous, next] = [button("Previous", () => show(place - 1)), button("Next", () => show(place + 1))];

  function show(wanted) {
    const kept = answers.filter((answer) => filters.every((filter) => filter.keeps(answer)));
    place = wanted;
    previous.disabled = place === 0;
    next.disabled = place >= kept.length - 1;
    count.textContent = `${Math.min(place + 1, kept.length)} of ${kept.length}`;
    holder.replaceChildren(kept.length ? answerView(kept[place]) : el("p", "muted", "No wrong answer fits these filters."));
  }

  const selects = el("span", "tools", filters.map((filter) => filter.select));
  card.append(el("header", "", selects, el("span", "tools", previous, count, next)), holder);
  show(0);
}

function answerView(answer) {
  const fact = (name, value) => [el("dt", "", name), el("dd", "", value)];
  const reply = (title, text) => [el("h4", "", title), el("pre", "reply", text || "(empty)")];
  const read = el(
    "div",
    "",
    el("dl", "", fact("Right answer", answer.key), fact("Extracted answer", answer.answer ?? "none"), fact("Extracted by", answer.read_by ?? "nobody")),
    reply("Reply", answer.reply),
    answer.judge_reply !== null && reply("The judge's reply", answer.judge_reply),
  );
  const facts = [answer.run, answer.id, answer.type].filter(Boolean).join(" · ");
  return el(
    "article",
    "",
    el("p", "", el("span", "badge wrong", answer.reason), " ", el("span", "muted", facts)),
    el("div", "pair", answer.question !== null && questionView(answer), read),
    el("p", "note", answer.source),
  );
}

function questionView(answer) {
  const figures = answer.figures.map((id) => {
    const src = document.getElementById(id)?.textContent;
    return src ? Object.assign(el("img"), { src, alt: "A figure of the question" }) : el("em", "muted", "[figure missing]");
  });
  // FD-QA has its options, and a placeholder for each of their images, inside the question.
  const hasChoices = answer.choices.length > 0;
  const pieces = answer.question.split(answer.question.includes("<image>") ? "<image>" : "<answer>");
  const text = hasChoices ? answer.question : pieces.map((piece, place) => [piece, figures[place]]);
  const options = answer.choices.map((choice, place) => {
    const letter = String.fromCharCode(65 + place);
    const [right, chosen] = [answer.key.includes(letter), answer.answer?.includes(letter)];
    const badge = right ? el("span", "badge solved", "right") : chosen && el("span", "badge wrong", "chosen");
    return el("li", "", choice, " ", badge);
  });
  return el("div", "question", hasChoices && figures, el("p", "", text), hasChoices && el("ol", "", options));
}
