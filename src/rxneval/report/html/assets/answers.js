// The wrong answers: a list to filter and search, and the open answer. The URL holds their state.

const FILTERS = { run: "runs", language: "languages", type: "types", reason: "outcomes" };
const LIST_LENGTH = 100;

async function answerBrowser(card) {
  const task = card.dataset.answers;
  const prefix = `#answers/${task}?`;
  const bundles = document.querySelectorAll(`script[id^="answers-${task}-"]`);
  const answers = (await Promise.all([...bundles].map((bundle) => stored(bundle.id)))).flat();
  const valueOf = (answer, key) => (key === "run" ? answer.run_link : answer[key]);
  const fields = { search: Object.assign(el("input"), { type: "search", placeholder: "Search", ariaLabel: "Search the wrong answers" }) };
  for (const [key, plural] of Object.entries(FILTERS)) {
    const names = new Map([["", `All ${plural}`], ...answers.filter((answer) => answer[key]).map((answer) => [valueOf(answer, key), answer[key]])]);
    const options = [...names].map(([value, name]) => new Option(name, value));
    fields[key] = Object.assign(el("select", "", options), { ariaLabel: `Filter by ${key}` });
  }
  const [count, list, holder] = [el("span", "count"), el("ol", "list"), el("div")];
  const [previous, next] = [button("Previous"), button("Next")];

  function matchesFilters(answer) {
    const words = fields.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    answer.text ??= [answer.run, answer.id, answer.type, answer.question, ...answer.options, answer.reply, answer.source].join(" ").toLowerCase();
    const fits = (key) => ["", valueOf(answer, key)].includes(fields[key].value);
    return Object.keys(FILTERS).every(fits) && words.every((word) => answer.text.includes(word));
  }

  function address(answer) {
    const values = [...Object.entries(fields).map(([key, field]) => [key, field.value]), ["open", answer?.link]];
    return prefix + new URLSearchParams(values.filter(([, value]) => value));
  }

  function choose(answer) {
    history.replaceState(null, "", address(show(answer?.link)));
  }

  function show(link) {
    const kept = answers.filter(matchesFilters);
    const place = link ? kept.findIndex((answer) => answer.link === link) : 0;
    Object.assign(previous, { disabled: place <= 0, onclick: () => choose(kept[place - 1]) });
    Object.assign(next, { disabled: place >= kept.length - 1, onclick: () => choose(kept[place + 1]) });
    count.textContent = `${Math.min(place + 1, kept.length)} of ${kept.length}`;
    const [first, top] = [Math.max(0, place - (place % LIST_LENGTH)), list.scrollTop];
    const more = (text, to) => kept[to] && el("li", "", button(text, () => choose(kept[to]), "link"));
    const entries = kept.slice(first, first + LIST_LENGTH).map((answer) => entry(answer, answer === kept[place]));
    list.replaceChildren(...[more("Earlier ones", first - 1), ...entries, more("More", first + LIST_LENGTH)].filter(Boolean));
    const open = list.querySelector("[aria-current]")?.parentElement;
    list.scrollTop = open ? Math.min(Math.max(top, open.offsetTop + open.offsetHeight - list.clientHeight), open.offsetTop) : 0;
    const placeholderText = link ? "The answer in the link is not among this report's wrong answers." : "No wrong answer fits these filters.";
    holder.replaceChildren(kept[place] ? answerView(kept[place], task) : el("p", "muted", placeholderText));
    return kept[place];
  }

  function entry(answer, isOpen) {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      choose(answer);
    };
    const mistake = answer.is_written ? answer.reason : `${answer.answer ?? "–"}, not ${answer.key}`;
    const heading = el("span", "", el("strong", "", answer.id), answer.repeat && ` (repeat ${answer.repeat})`, answer.question !== null && ` ${mistake}`);
    const link = el("a", "", heading, el("small", "run", answer.run), el("small", "", answer.wording ?? answer.type));
    return el("li", "", Object.assign(link, { href: address(answer), onclick, ariaCurrent: isOpen ? "true" : null }));
  }

  card.followAddress = () => {
    if (!location.hash.startsWith(prefix)) return;
    const values = new URLSearchParams(location.hash.slice(prefix.length));
    for (const [key, field] of Object.entries(fields)) field.value = values.get(key) ?? "";
    show(values.get("open"));
    card.scrollIntoView();
  };
  for (const field of Object.values(fields)) field.oninput = () => choose();
  const header = el("header", "", el("span", "tools", Object.values(fields)), el("span", "tools", previous, count, next));
  card.append(header, el("div", "browser", list, holder));
  show();
}

function answerView(answer, task) {
  const fact = (name, value) => [el("dt", "", name), el("dd", "", value)];
  const reply = (title, text) => [el("h4", "", title), el("pre", "reply", text || "(empty)")];
  const call = ({ tool, arguments: callArguments, is_error, result, figure }) =>
    el("li", "", el("code", "", el("strong", "", tool), " ", callArguments), " ", is_error && el("span", "badge not_scored", "error"), result && el("pre", "muted", result), figure && figureView(figure));
  const isShown = answer.question !== null;
  const facts = [answer.run, answer.id, answer.repeat && `repeat ${answer.repeat}`, answer.type].filter(Boolean).join(" · ");
  return el(
    "article",
    "",
    el("p", "", el("span", "badge wrong", answer.reason), " ", el("span", "muted", facts)),
    isShown && questionView(answer, task),
    answer.drawings && structuresView(answer),
    el("dl", "", isShown && !answer.is_written && [fact("Right answer", answer.key), fact("Extracted answer", answer.answer ?? "none")], fact("Extracted by", answer.read_by ?? "nobody")),
    answer.tool_calls.length > 0 && [el("h4", "", "Tool calls"), el("ol", "calls", answer.tool_calls.map(call))],
    isShown && reply("Reply", answer.reply),
    answer.judge_reply !== null && reply("The judge's reply", answer.judge_reply),
    el("p", "note", answer.source),
  );
}

function structuresView(answer) {
  const side = (title, name) => {
    const svg = answer.drawings[name];
    const picture = svg && Object.assign(el("img"), { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: title });
    const placeholderText = el("em", "muted", answer[name] ? "It cannot be drawn." : "The reply has none.");
    return el("div", "", el("h4", "", title), picture || placeholderText, el("code", "", answer[name]));
  };
  return el("div", "compared-structures", side("Correct structure", "key"), side("Written structure", "answer"));
}

function figureView(id) {
  const src = document.getElementById(id)?.textContent;
  if (!src) return el("em", "muted", "[figure missing]");
  const picture = () => Object.assign(el("img"), { src, alt: "A figure of the question" });
  const enlarge = () => {
    // It has an entry in the history, so that Back closes it and does nothing else.
    const large = el("dialog", "enlarged", el("p", "tools", button("Close", () => large.close())), picture());
    const onBack = () => large.remove();
    large.onclick = () => large.close();
    large.onclose = () => large.isConnected && history.back();
    addEventListener("popstate", onBack, { once: true });
    history.pushState(null, "");
    document.body.appendChild(large).showModal();
  };
  return Object.assign(button(picture(), enlarge, "figure"), { title: "Enlarge" });
}

function questionView(answer, task) {
  const figures = answer.figures.map(figureView);
  const own = task === "sfqa" ? figures.splice(0) : [];
  // FD-QA's text has a placeholder for each of its images.
  const placeholder = answer.question.includes("<image>") ? "<image>" : "<answer>";
  const filled = (text) => text.split(placeholder).map((piece, place) => [place > 0 && figures.shift(), piece]);
  const wording = el("p", "", filled(answer.wording.trimEnd()));
  const options = answer.options.map((option, place) => {
    const letter = String.fromCharCode(65 + place);
    const [right, chosen] = [answer.key.includes(letter), answer.answer?.includes(letter)];
    const marks = [right && el("span", "badge solved", "right"), chosen && el("span", `badge ${right ? "not_scored" : "wrong"}`, "chosen")];
    return el("li", "", el("div", "", filled(option), marks));
  });
  return el("div", "question", own, wording, el("ol", "", options), figures);
}
