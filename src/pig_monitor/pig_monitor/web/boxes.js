// Editing a frame's boxes. A box is x1, y1, x2, y2 in fractions of the picture.
class BoxEditor {
  pigs = [];
  #chosen = null;
  #drag = null;
  #earlier = [];
  #adding = false;
  #colours = JSON.parse($("main").dataset.colours);

  constructor(canvas) {
    this.canvas = canvas;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#grab(placeOf(event));
    });
    canvas.addEventListener("pointermove", (event) => this.#move(placeOf(event)));
    for (const name of ["pointerup", "pointercancel"]) canvas.addEventListener(name, () => this.#release());
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  show(pigs, earlier = []) {
    [this.pigs, this.#chosen, this.#earlier] = [structuredClone(pigs), null, earlier];
    this.#draw();
  }

  // In a crowded pen there is no bare floor to start a box from.
  addNext() { this.#adding = true; }
  label(label) { this.#edit(() => (this.#chosen.label = label)); }
  remove() { this.#edit(() => (this.pigs = this.pigs.filter((pig) => pig !== this.#chosen))); }

  undo() {
    if (!this.#earlier.length) return false;
    this.show(this.#earlier.pop(), this.#earlier);
    return true;
  }

  #edit(change) {
    if (!this.#chosen) return;
    this.#earlier.push(structuredClone(this.pigs));
    change();
    this.#draw();
  }

  #grab([x, y]) {
    const before = structuredClone(this.pigs), { width, height } = this.canvas;
    const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
    const box = this.#adding ? undefined : this.#chosen?.box;
    const corner = box && [[0, 1], [2, 1], [0, 3], [2, 3]]
      .find(([i, j]) => Math.hypot((box[i] - x) * width, (box[j] - y) * height) < 14);
    const under = this.pigs.filter(({ box: [x1, y1, x2, y2] }) => x1 <= x && x <= x2 && y1 <= y && y <= y2);
    if (corner) {
      this.#drag = { before, anchor: [box[2 - corner[0]], box[4 - corner[1]]] };
    } else if (under.length && !this.#adding) {
      this.#chosen = under.sort((a, b) => area(a) - area(b))[0];
      this.#drag = { before, from: [x, y], box: this.#chosen.box };
    } else {
      this.pigs.push((this.#chosen = { box: [x, y, x, y], label: this.#chosen?.label ?? "standing" }));
      this.#drag = { before, anchor: [x, y] };
    }
    this.#adding = false;
    this.#draw();
  }

  #move([x, y]) {
    if (!this.#drag) return;
    const { anchor, from, box } = this.#drag;
    if (anchor) {
      this.#chosen.box = [Math.min(x, anchor[0]), Math.min(y, anchor[1]), Math.max(x, anchor[0]), Math.max(y, anchor[1])];
    } else {
      const shift = [x - from[0], y - from[1]];
      this.#chosen.box = box.map((value, i) => Math.min(1, Math.max(0, value + shift[i % 2])));
    }
    this.#draw();
  }

  #release() {
    if (!this.#drag) return;
    const [x1, y1, x2, y2] = this.#chosen.box;
    if (Math.min(x2 - x1, y2 - y1) < 0.005) [this.pigs, this.#chosen] = [this.#drag.before, null];
    if (JSON.stringify(this.pigs) !== JSON.stringify(this.#drag.before)) this.#earlier.push(this.#drag.before);
    this.#drag = null;
    this.#draw();
  }

  #draw() {
    const context = cleared(this.canvas), { width, height } = this.canvas;
    context.font = "12px system-ui";
    for (const pig of this.pigs) {
      const [x1, y1, x2, y2] = pig.box.map((value, i) => value * (i % 2 ? height : width));
      const text = pig.label.replace("lying_", "");
      context.strokeStyle = context.fillStyle = this.#colours[pig.label] ?? "#777";
      context.lineWidth = pig === this.#chosen ? 5 : 2;
      context.strokeRect(x1, y1, x2 - x1, y2 - y1);
      context.fillRect(x1, y1, context.measureText(text).width + 6, 16);
      context.fillStyle = "white";
      context.fillText(text, x1 + 3, y1 + 12);
    }
  }
}
