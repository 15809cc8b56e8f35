// One episode: the reaction, the deciding guess, and every round.

// `choose` is called with the name of the guess that the reader selects. `draw` takes such a name.
async function episodeView(episode, close, choose) {
  const reaction = episode.scheme && (await stored(episode.scheme));
  const tooLarge = { no_geometry: "The page has no room for this guess's 3D view. Report fewer runs to see it." };
  const withGeometry = episode.rounds.flatMap((round) => round.guesses).filter((guess) => guess.geometry);
  await Promise.all(withGeometry.map(async (guess) => Object.assign(guess, (await stored(guess.geometry)) ?? tooLarge)));
  const holder = el("div");
  const rows = new Map();
  const nameOf = (round, guess) => `round-${round.number}-guess-${guess.number}`;

  function select(round, guess) {
    display(guess, `Round ${round.number}, guess ${guess.number}${guess.deciding ? `: the ${guess.verdict.passed ? "deciding guess" : "closest miss"}` : ""}`);
  }

  function display(guess, title) {
    const panel = guessPanel(guess, title, ["TSBench", episode.title, ...episode.facts, title].join(" · "));
    holder.replaceChildren(panel.element);
    for (const [rowGuess, row] of rows) row.classList.toggle("selected", rowGuess === guess);
    panel.draw();
  }

  function guessRow(round, guess) {
    const show = () => {
      select(round, guess);
      choose(nameOf(round, guess));
      holder.scrollIntoView({ block: "start" });
    };
    const { verdict, edits } = guess;
    const moves = (verdict?.distances ?? [])
      .filter((key) => key.change !== "order")
      .map((key) => [key.name, key.guess_angstrom.toFixed(2), key.optimized_angstrom && `→ ${key.optimized_angstrom.toFixed(2)}`, "Å"])
      .map((words) => words.filter(Boolean).join(" "));
    if (verdict?.imaginary_cm1.length) moves.push(`${frequencies(verdict)} cm⁻¹`);
    const summary = el("summary", "", `${edits.length} edit${edits.length === 1 ? "" : "s"}`);
    const row = el(
      "div",
      "guess-row",
      el("div", "", button(`Guess ${guess.number}`, show, "link"), el("small", "", [guess.progress, guess.name].filter(Boolean).join(" · "))),
      el("div", "", verdictBadge(verdict)),
      el("div", "", verdict?.message, el("small", "", moves.join(" · ")), el("details", "", summary, el("pre", "", edits.join("\n")))),
    );
    rows.set(guess, row);
    return row;
  }

  function roundCard(round) {
    const branches = [...new Set(round.guesses.map((guess) => guess.branch))].map((branch) => {
      const guesses = round.guesses.filter((guess) => guess.branch === branch);
      const hypothesis = el("p", "hypothesis", el("strong", "", `Hypothesis ${branch}. `), guesses[0].hypothesis);
      return [hypothesis, ...guesses.map((guess) => guessRow(round, guess))];
    });
    const remarks = [round.guesses.length === 0 && "No guess was submitted.", round.ending].filter(Boolean);
    return el(
      "div",
      "card round",
      el("h3", "", `Round ${round.number}`),
      branches,
      remarks.length > 0 && el("p", "muted", remarks.join(" ")),
      round.diagnosis && diagnosisView(round.diagnosis),
    );
  }

  const heading = el("h2", "", episode.title, " ", el("span", `badge ${episode.state}`, episode.outcome));
  const element = el(
    "div",
    "episode",
    el("header", "", el("div", "", heading, el("p", "muted", episode.facts.join(" · "))), el("span", "tools", button("Close", close))),
    episode.message && el("p", "notice", episode.message),
    reaction && schemeCard(reaction),
    holder,
    episode.rounds.map(roundCard),
  );
  const draw = (name) => {
    const { search } = episode;
    if (search) display(search, `The search: ${search.attempts} attempt${search.attempts === 1 ? "" : "s"}`);
    const all = episode.rounds.flatMap((round) => round.guesses.map((guess) => [round, guess]));
    const shown = all.find((pair) => nameOf(...pair) === name) ?? all.find(([, guess]) => guess.deciding);
    if (shown) select(...shown);
  };
  return { element, draw };
}

function diagnosisView(diagnosis) {
  const item = (lead, text) => el("li", "", el("strong", "", lead), " ", text);
  const target = ({ atoms, value }) => `Set ${atoms.join("–")} to ${value}${atoms.length === 2 ? " Å" : "°"}.`;
  return el(
    "div",
    "diagnosis",
    el("h4", "", "Diagnosis"),
    el("p", "", diagnosis.diagnosis),
    el(
      "ul",
      "",
      diagnosis.branches.map((branch) => item(`Hypothesis ${branch.branch}: ${branch.decision}.`, branch.reason)),
      diagnosis.suggestions.map((suggestion) => item(target(suggestion), suggestion.reason)),
      diagnosis.other_mechanisms.map((mechanism) => item("Also try:", mechanism)),
      diagnosis.acceptance === "accept" && item("Would accept a failed structure.", "This does not change the result."),
    ),
  );
}
