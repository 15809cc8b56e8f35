// The scheme of a reaction, and the panel that shows one guess and its verdict.

const CHANGE_WORDS = { formed: "forms", broken: "breaks", order: "changes order" };

function scheme(sides, arrow) {
  const picture = (svg) => Object.assign(el("img"), { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: "" });
  const side = (pictures) => el("span", "side", pictures.map((svg, place) => [place > 0 && "+", picture(svg)]));
  return el("div", "scheme", side(sides[0]), el("span", "arrow", arrow), side(sides[1]));
}

function swatch(change) {
  return el("i", `swatch ${change}`);
}

function schemeCard(view, note) {
  const legend = Object.entries(CHANGE_WORDS).map(([change, word]) => el("span", "", swatch(change), word));
  return el(
    "div",
    "card",
    el("header", "", el("h3", "", "The reaction"), el("p", "legend", legend)),
    scheme(view.sides, "→"),
    el("p", "smiles", el("code", "", view.smiles)),
    note && el("p", "note", note),
  );
}

function verdictBadge(verdict) {
  if (!verdict) return el("span", "badge not_scored", "Not validated");
  return el("span", `badge ${verdict.passed ? "solved" : "wrong"}`, verdict.passed ? "Passed" : ["Failed", verdict.stage].filter(Boolean).join(": "));
}

function frequencies(verdict) {
  return verdict.imaginary_cm1.map((value) => signed(value, 0)).join(", ");
}

// Returns the element, and a function to call once it is on the page.
function guessPanel(guess, title, scope) {
  const { verdict, scene } = guess;
  const element = el("div", "card guess", el("header", "", el("h3", "", title, " ", verdictBadge(verdict))));
  if (!verdict) return { element, draw() {} };
  const modes = verdict.imaginary_cm1.length > 0 && `Imaginary frequenc${verdict.imaginary_cm1.length > 1 ? "ies" : "y"}: ${frequencies(verdict)} cm⁻¹.`;
  const reading = el(
    "div",
    `reading ${verdict.passed ? "solved" : "wrong"}`,
    el("p", "", el("strong", "", verdict.message)),
    el("ul", "", [guess.heights, ...verdict.remarks, modes].filter(Boolean).map((remark) => el("li", "", remark))),
  );
  const keys = verdict.distances.filter((key) => key.change !== "order");
  const camera = new Camera();
  const endNames = guess.end_names ?? ["first end", "second end"];
  const path = scene?.path.length > 0 && pathView(scene, keys, endNames, camera, scope);
  const names = guess.structure_names ?? ["Guess", verdict.converged ? "Optimised" : "Where the search stopped"];
  const structures = scene && structureViews(scene, keys, names, camera);
  element.append(
    el("div", "pair", reading, endsView(guess)),
    scene ? el("div", "structures", structures, path?.molecule) : el("p", "note", guess.no_geometry),
    scene ? cameraTools(camera) : "",
    el("div", "pair", distanceTable(verdict.distances, guess.structure_names ?? ["Guess", "Optimised"], endNames), path?.profile),
  );
  return { element, draw: () => path && path.draw() };
}

function endsView({ verdict, ends, end_smiles }) {
  if (verdict.endpoints.length < 2) return null;
  const smiles = el("p", "smiles", el("code", "", (end_smiles ?? verdict.endpoints).join("  ⇌  ")));
  return el("div", "", el("h4", "", "Endpoints of the IRC"), ends && scheme(ends, "⇌"), smiles);
}

function structureViews(scene, keys, names, camera) {
  const frames = [scene.guess, scene.optimized].filter(Boolean);
  return frames.map((frame, place) => {
    const view = new MoleculeView(scene, keys, frames, camera);
    view.show(frame, keys.map((key) => (place ? key.optimized_angstrom : key.guess_angstrom)));
    return el("figure", "", el("h4", "", names[place]), view.element);
  });
}

function cameraTools(camera) {
  const numbers = button("Number all atoms", () => {
    camera.numberAll = !camera.numberAll;
    numbers.ariaPressed = camera.numberAll;
    camera.redraw();
  });
  const zoom = [button("Zoom in", () => camera.magnify(1.25)), button("Zoom out", () => camera.magnify(0.8))];
  return el("footer", "", el("p", "note", "Drag a molecule to turn it."), el("span", "tools", zoom, numbers));
}

function distanceTable(distances, structureNames, endNames) {
  if (distances.length === 0) return null;
  const columns = [
    ["Start", (key) => key.reactant_angstrom],
    [structureNames[0], (key) => key.guess_angstrom],
    [structureNames[1], (key) => key.optimized_angstrom],
    ...endNames.map((name, place) => [name[0].toUpperCase() + name.slice(1), (key) => key.ends_angstrom[place]]),
  ].filter(([, value]) => value(distances[0]) != null);
  const rows = distances.map((key) => [
    el("span", "", swatch(key.change), key.name, " ", el("small", "", CHANGE_WORDS[key.change])),
    ...columns.map(([, value]) => value(key).toFixed(2)),
  ]);
  const headings = ["Bond", ...columns.map(([name]) => name)];
  return el("div", "", el("h4", "", "Key distances (Å)"), table(headings, rows, "distances"));
}

function pathView(scene, keys, endNames, camera, scope) {
  const frames = scene.path;
  const along = frames.map((frame) => frame.path_angstrom).filter((x) => x !== null);
  const [first, last] = [along[0], along.at(-1)];
  const gap = 0.12 * (last - first) || 0.1;
  const xs = frames.map((frame, place) => frame.path_angstrom ?? (place ? last + gap : first - gap));
  const view = new MoleculeView(scene, keys, frames.map((frame) => frame.milliangstrom), camera);
  const caption = el("h4");
  const chart = el("div", "plot");
  const slider = Object.assign(el("input"), { type: "range", max: frames.length - 1, ariaLabel: "Place on the IRC" });
  const points = (places) => places.map((p) => [xs[p], frames[p].kcal_mol]);
  const all = frames.map((_, place) => place);
  const [onPath, relaxed] = [true, false].map((wanted) => all.filter((p) => (frames[p].path_angstrom !== null) === wanted));
  const series = [
    { points: points(all), line: "dotted" },
    { points: points(onPath), line: "solid", marker: "dot" },
    { points: points(relaxed), marker: "square" },
  ];
  const figure = { series, height: 180, xTitle: "Distance along the IRC (Å)", yTitle: "Energy (kcal/mol)" };
  const legend = "Energies are relative to the saddle. Squares are the optimised endpoints, which have no distance along the IRC.";

  function draw() {
    const place = Number(slider.value);
    const { milliangstrom, path_angstrom: x, kcal_mol: energy } = frames[place];
    const name = x === null ? endNames[place ? 1 : 0] : x === 0 ? "saddle" : `${signed(x, 2)} Å`;
    caption.textContent = `IRC: ${name}, ${signed(energy, 1)} kcal/mol`;
    view.show(milliangstrom, x === 0 ? keys.map((key) => key.optimized_angstrom) : []);
    drawProfile(chart, { ...figure, series: [...series, { points: points([place]), marker: "cursor" }] });
  }

  slider.value = xs.indexOf(0);
  slider.oninput = draw;
  const save = el("span", "tools", button("SVG", () => downloadProfile(figure, "irc", "Energy along the IRC", `${scope}. ${legend}`)));
  const note = el("p", "note", legend);
  return {
    draw,
    molecule: el("figure", "", caption, view.element, slider),
    profile: el("div", "profile", el("header", "", el("h4", "", "Energy profile"), save), chart, note),
  };
}
