// A ball-and-stick view in SVG, so that it needs no WebGL and prints as vectors.

const ATOM_COLOURS = {
  H: "#ffffff", B: "#f2b8b8", C: "#8f99a5", N: "#5b7fe8", O: "#e8534a", F: "#a5dd72", Si: "#e3c6a2",
  P: "#f09a3e", S: "#f0d73f", Cl: "#55c463", Br: "#b5624e", I: "#a66bc0",
};
const OTHER_ATOM_COLOUR = "#c7a6d9";
const HALF_SIDE = 150;

function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function positions(milliangstrom) {
  return Array.from({ length: milliangstrom.length / 3 }, (_, atom) =>
    milliangstrom.slice(3 * atom, 3 * atom + 3).map((value) => value / 1000),
  );
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);

// All the views of one guess turn together.
class Camera {
  turn = new DOMMatrix().rotate(-22, 14, 0); // seen face on, substituents would hide their atoms
  zoom = 1;
  numberAll = false;
  views = [];

  rotate(right, down) {
    this.turn = new DOMMatrix().rotate(-down, right, 0).multiply(this.turn);
    this.redraw();
  }

  magnify(factor) {
    this.zoom = Math.min(6, Math.max(0.4, this.zoom * factor));
    this.redraw();
  }

  redraw() {
    for (const view of this.views) view.draw();
  }
}

class MoleculeView {
  // `keys` are the changing bonds. The view is wide enough for each of `frames`.
  constructor(scene, keys, frames, camera) {
    Object.assign(this, { scene, keys, camera });
    this.radiusAngstrom = Math.max(1.4, ...frames.flatMap(positions).map((p) => Math.hypot(...p))) + 0.55;
    this.element = shape("svg", {
      class: "molecule",
      viewBox: `${-HALF_SIDE} ${-0.8 * HALF_SIDE} ${2 * HALF_SIDE} ${1.6 * HALF_SIDE}`,
      tabindex: 0,
      role: "img",
      "aria-label": "A molecule. Drag it, or use the arrow keys, to turn it.",
    });
    camera.views.push(this);
    this.listen();
    this.show(frames[0]);
  }

  listen() {
    const { element, camera } = this;
    let last;
    element.onpointerdown = (event) => {
      element.setPointerCapture(event.pointerId);
      last = event;
    };
    element.onpointermove = (event) => {
      if (!element.hasPointerCapture(event.pointerId)) return;
      camera.rotate(0.6 * (event.clientX - last.clientX), -0.6 * (event.clientY - last.clientY));
      last = event;
    };
    element.onkeydown = (event) => {
      const steps = { ArrowLeft: [-10, 0], ArrowRight: [10, 0], ArrowUp: [0, 10], ArrowDown: [0, -10] };
      if (!(event.key in steps)) return;
      event.preventDefault();
      camera.rotate(...steps[event.key]);
    };
  }

  // `lengths` are exact distances for the keys, where the rounded coordinates might differ by 0.01.
  show(milliangstrom, lengths = []) {
    const radii = this.scene.radii_angstrom;
    const [factor, margin] = this.scene.bond_rule;
    const isKey = (a, b) => this.keys.some((key) => key.atoms.includes(a + 1) && key.atoms.includes(b + 1));
    this.atoms = positions(milliangstrom);
    this.lengths = lengths;
    this.bonds = [];
    this.atoms.forEach((here, a) => {
      for (let b = 0; b < a; b++) {
        const bonded = distance(here, this.atoms[b]) < factor * (radii[a] + radii[b]) + margin;
        if (bonded && !isKey(a, b)) this.bonds.push([a, b]);
      }
    });
    this.draw();
  }

  draw() {
    const scale = (0.92 * this.camera.zoom * HALF_SIDE) / this.radiusAngstrom;
    const balls = this.atoms.map((position, atom) => {
      const { x, y, z } = this.camera.turn.transformPoint(new DOMPoint(...position));
      const radius = 0.13 + 0.24 * this.scene.radii_angstrom[atom];
      return { x: scale * x, y: -scale * y, z: scale * z, r: scale * radius };
    });
    const solids = [
      ...balls.map((ball, atom) => this.ball(ball, atom)),
      ...this.bonds.map(([a, b]) => stick(balls[a], balls[b], { stroke: "#566270", "stroke-width": 0.13 * scale })),
      ...this.keys.map(({ atoms: [a, b], change }) =>
        stick(balls[a - 1], balls[b - 1], {
          stroke: colour(change),
          "stroke-width": 0.1 * scale,
          "stroke-dasharray": `${0.14 * scale} ${0.09 * scale}`,
        }),
      ),
    ];
    solids.sort((one, other) => one.z - other.z);
    this.element.replaceChildren(...solids.map((solid) => solid.element), ...this.names(balls), ...this.labels(balls));
  }

  ball({ x, y, z, r }, atom) {
    const symbol = this.scene.symbols[atom];
    const fill = ATOM_COLOURS[symbol] ?? OTHER_ATOM_COLOUR;
    const circle = shape("circle", { cx: x, cy: y, r, fill, stroke: "#39434f", "stroke-width": 0.8 });
    circle.append(shape("title", {}, `${symbol}${atom + 1}`));
    return { z, element: circle };
  }

  names(balls) {
    const reacting = new Set(this.keys.flatMap((key) => key.atoms));
    return balls.flatMap(({ x, y, r }, atom) => {
      const size = Math.min(11, Math.max(7.5, 0.85 * r));
      const name = shape("text", { x, y, "font-size": size }, `${this.scene.symbols[atom]}${atom + 1}`);
      return this.camera.numberAll || reacting.has(atom + 1) ? [name] : [];
    });
  }

  // Each distance is written beside its bond, on the side away from the reacting atoms' centre.
  labels(balls) {
    const ends = this.keys.flatMap((key) => key.atoms.map((atom) => balls[atom - 1]));
    const centre = ["x", "y"].map((axis) => ends.reduce((sum, end) => sum + end[axis], 0) / ends.length);
    return this.keys.map(({ atoms: [a, b], change }, place) => {
      const [one, other] = [balls[a - 1], balls[b - 1]];
      const [x, y] = [(one.x + other.x) / 2, (one.y + other.y) / 2];
      let angle = Math.atan2(other.y - one.y, other.x - one.x) + Math.PI / 2;
      if ((x - centre[0]) * Math.cos(angle) + (y - centre[1]) * Math.sin(angle) < 0) angle += Math.PI;
      const length = this.lengths[place] ?? distance(this.atoms[a - 1], this.atoms[b - 1]);
      const where = { x: x + 26 * Math.cos(angle), y: y + 14 * Math.sin(angle) };
      return shape("text", { ...where, class: "length", fill: colour(change) }, `${length.toFixed(2)} Å`);
    });
  }
}

// A stick runs between the balls' surfaces, so that sorting by depth hides the right parts.
function stick(one, other, style) {
  const length = Math.hypot(other.x - one.x, other.y - one.y, other.z - one.z) || 1;
  const [from, to] = [(0.9 * one.r) / length, 1 - (0.9 * other.r) / length];
  const at = (axis, share) => one[axis] + share * (other[axis] - one[axis]);
  const line = shape("line", { x1: at("x", from), y1: at("y", from), x2: at("x", to), y2: at("y", to), ...style });
  return { z: at("z", 0.5), element: line };
}
