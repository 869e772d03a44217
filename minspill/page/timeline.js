// Draws the timelines that timeline.py describes. They are canvases, since a large function has
// too many spans for elements. The user's names reach the page only as text.
"use strict";

const INK = "#1c2433", FAINT = "#667085", RED = "#d92d20";
const GUTTER = 96, MARGIN = 10, FONT = "11px system-ui, sans-serif";
const ROW = 18, READABLE_ROW = 14, TALLEST_OVERVIEW = 540, TALLEST_CANVAS = 8000;
const SYMBOLS = {
  "store": ["\u25bc", "#b42318"],
  "load": ["\u25b2", "#1d4ed8"],
  "recompute": ["\u25cf", "#067647"],
  "memory operand": ["\u25a0", "#b54708"],
  "configure": ["\u2503", "#7a2ed6"],
  "move": ["\u25c7", INK],
};

const figure = (number) => number.toLocaleString("en-US");

function add(parent, name, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(name), properties));
}

// The least of 1, 2, 5, 10, 20, ... that is at least `rough`.
function roundStep(rough) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(rough)));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
}

class Timeline {
  constructor(root) {
    Object.assign(this, JSON.parse(root.querySelector("script").textContent));
    this.root = root;
    this.conflict = new Set(this.conflict);
    this.end = Math.max(this.end, this.start + 1);
    [this.from, this.to] = [this.start, this.end];
    this.wanted = "";
    this.addTools();
    this.axis = this.addCanvas(null);
    for (const panel of this.panels) {
      this.addHeading(panel);
      panel.canvas = this.addCanvas(panel);
    }
    this.tip = add(root, "div", { className: "tip", hidden: true });
    this.draw();
    addEventListener("resize", () => this.draw());
  }

  // Controls

  addTools() {
    const tools = add(this.root, "div", { className: "tools" });
    const button = (textContent, onclick) => add(tools, "button", { textContent, onclick });
    button("Zoom in", () => this.zoom(1 / 2));
    button("Zoom out", () => this.zoom(2));
    button("Fit", () => this.show(this.start, this.end));
    const spills = this.panels.flatMap((panel) => panel.marks).filter((mark) => mark[2] !== "move");
    const blamed = this.ticks.flatMap((tick, index) => (tick[2] ? [index] : []));
    if (spills.length) button("Next spill", this.tour(spills.map((mark) => mark[0])));
    if (blamed.length) button("Next in conflict", this.tour(blamed));
    const search = add(tools, "input", { type: "search", placeholder: "Find a value or place" });
    search.oninput = () => this.find(search.value.trim());
    add(tools, "small", { textContent: "Drag to pan. Ctrl and the wheel, or a double click, zoom." });
  }

  tour(points) {
    const stops = [...new Set(points)].sort((one, other) => one - other);
    let next = 0;
    return () => this.visit(stops[next++ % stops.length]);
  }

  visit(point) {
    const half = Math.min(this.to - this.from, 60) / 2;
    this.cursor = point;
    this.show(point - half, point + half);
  }

  find(text) {
    this.wanted = text;
    const found = this.panels.flatMap((panel) => panel.spans).filter((span) => this.matches(span));
    const hidden = ([start, end]) => end <= this.from || start >= this.to;
    if (text && found.length && found.every(hidden)) this.visit(found[0][0]);
    else this.draw();
  }

  matches(span) {
    return span[5].includes(this.wanted) || span[6] === this.wanted;
  }

  zoom(factor, centre = (this.from + this.to) / 2) {
    factor = Math.max(factor, Math.min(1, 4 / (this.to - this.from)));
    this.show(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
  }

  show(from, to) {
    const length = Math.min(to - from, this.end - this.start);
    this.from = Math.max(this.start, Math.min(from, this.end - length));
    this.to = this.from + length;
    this.draw();
  }

  addHeading(panel) {
    const heading = add(this.root, "h4", { textContent: panel.title });
    const key = (textContent, colour) => (add(heading, "span", { textContent }).style.color = colour);
    for (const [name, [glyph, colour]] of Object.entries(SYMBOLS)) {
      if (panel.marks.some((mark) => mark[2] === name)) key(`${glyph} ${name}`, colour);
    }
    if (panel.spans.some((span) => this.conflict.has(span[5]))) key("\u25ad in the conflict", RED);
    if (panel.steps.length) key("\u2500 capacity", INK);
    if (panel.steps.some((step) => step[1] > step[2])) key("\u25a0 over it", RED);
  }

  addCanvas(panel) {
    const canvas = add(add(this.root, "div", { className: "pane" }), "canvas");
    let grabbed = null;
    canvas.onpointerdown = (event) => (grabbed = this.time(event.offsetX));
    canvas.onpointerleave = () => (this.tip.hidden = true);
    canvas.ondblclick = (event) => this.zoom(1 / 3, this.time(event.offsetX));
    canvas.onpointermove = (event) => {
      if (!event.buttons || grabbed === null) return this.describe(panel, event);
      const shift = grabbed - this.time(event.offsetX);
      this.show(this.from + shift, this.to + shift);
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.25 : 0.8, this.time(event.offsetX));
    };
    return canvas;
  }

  describe(panel, { offsetX, offsetY, clientX, clientY }) {
    const time = this.time(offsetX);
    const tick = this.ticks[Math.floor(time)];
    const band = this.bands.find(([start, end]) => start <= time && time < end);
    const lines = [tick ? `${tick[0]}: ${tick[1]}` : `time ${figure(Math.floor(time))}`];
    if (band) lines.push(`block ${band[2]}, frequency ${figure(band[3])}`);
    const step = panel?.steps.findLast(([at]) => at <= time);
    if (step) lines.push(`${figure(step[1])} live, room for ${figure(step[2])}`);
    const within = (one, other) => (panel.y(one) - offsetY) * (panel.y(other) - offsetY) <= 0;
    for (const [start, end, low, high, , name, place] of panel?.spans ?? []) {
      if (start <= time && time < end && within(low, high)) lines.push(`${name}: ${place || "to be recomputed"}`);
    }
    for (const [at, row, , text] of panel?.marks ?? []) {
      if (Math.abs(this.x(at) - offsetX) < 7 && (row === null || within(row, row + 1))) lines.push(text);
    }
    this.tip.textContent = lines.slice(0, 12).join("\n");
    this.tip.hidden = offsetX < GUTTER;
    this.tip.style.left = `${Math.min(clientX + 14, innerWidth - this.tip.offsetWidth - 24)}px`;
    this.tip.style.top = `${Math.min(clientY + 18, innerHeight - this.tip.offsetHeight - 4)}px`;
  }

  // Drawing

  get scale() {
    return (this.width - GUTTER - MARGIN) / (this.to - this.from);
  }

  x(time) {
    return GUTTER + (time - this.from) * this.scale;
  }

  time(x) {
    return this.from + (x - GUTTER) / this.scale;
  }

  // The left edge and the width of what is in view of a range, or null.
  extent(start, end) {
    if (end <= this.from || start >= this.to) return null;
    const left = this.x(Math.max(start, this.from));
    return [left, this.x(Math.min(end, this.to)) - left];
  }

  draw() {
    this.width = this.axis.parentNode.clientWidth;
    if (!this.width) return;
    this.drawAxis();
    for (const panel of this.panels) {
      if (panel.steps.length) this.drawSteps(panel);
      else this.drawSpans(panel);
    }
    this.root.setAttribute("aria-label", `Points ${Math.floor(this.from)} to ${Math.ceil(this.to)}`);
  }

  pen(canvas, height) {
    Object.assign(canvas, { width: this.width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(canvas.style, { width: `${this.width}px`, height: `${height}px` });
    const pen = Object.assign(canvas.getContext("2d"), { font: FONT, textBaseline: "middle" });
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.fillStyle = "#d0d5dd";
    for (const [start] of this.scale * (this.end / this.bands.length) > 12 ? this.bands : []) {
      if (start > this.from && start < this.to) pen.fillRect(this.x(start) - 0.5, 0, 1, height);
    }
    pen.fillStyle = "#f79009";
    if (this.cursor >= this.from) pen.fillRect(this.x(this.cursor) - 1, 0, 2, height);
    return pen;
  }

  label(pen, text, x, y, align = "right", colour = FAINT) {
    Object.assign(pen, { textAlign: align, fillStyle: colour }).fillText(text, x, y);
  }

  gutter(pen, text, y) {
    this.label(pen, text.length > 14 ? `\u2026${text.slice(-13)}` : text, GUTTER - 10, y);
  }

  // Writes the first of the texts that fits.
  inscribe(pen, texts, left, width, y) {
    const text = width > 10 && texts.find((each) => pen.measureText(each).width + 10 < width);
    if (text) this.label(pen, text, left + width / 2, y, "center", INK);
  }

  drawAxis() {
    const top = this.bands.length ? 22 : 0;
    const pen = this.pen(this.axis, top + 16);
    pen.fillStyle = "#fecdca";
    for (let point = Math.floor(this.from); point < Math.min(this.to, this.ticks.length); point++) {
      const [left, width] = this.extent(point, point + 1);
      if (this.ticks[point][2]) pen.fillRect(left, top, Math.max(width, 2), 15);
    }
    const hottest = this.bands.reduce((most, band) => Math.max(most, band[3]), 1);
    for (const [start, end, name, frequency] of this.bands) {
      const [left, width] = this.extent(start, end) ?? [];
      if (!width) continue;
      pen.fillStyle = `hsl(32,95%,${96 - 28 * Math.sqrt(frequency / hottest)}%)`;
      pen.fillRect(left, 0, width > 3 ? width - 1 : width, 20);
      this.inscribe(pen, [`${name} \u00d7${figure(frequency)}`, name], left, width, 10);
    }
    if (top) this.gutter(pen, "block", 10);
    this.gutter(pen, this.ticks.length ? "line" : "time", top + 8);
    const longest = this.ticks.length ? this.ticks.at(-1)[0] : figure(this.end);
    const step = roundStep((pen.measureText(longest).width + 16) / this.scale);
    for (let index = 0; index * step < this.to - this.from; index++) {
      const point = (Math.ceil(this.from / step) + index) * step;
      if (point >= this.to) break;
      const [text, at] = this.ticks.length ? [this.ticks[point]?.[0] ?? "", point + 0.5] : [figure(point), point];
      this.label(pen, text, this.x(at), top + 8, "center");
    }
  }

  drawSteps(panel) {
    const pen = this.pen(panel.canvas, 72);
    const top = panel.steps.reduce((most, step) => Math.max(most, step[1], step[2]), 1);
    const y = (amount) => 70 - (63 * amount) / top;
    pen.beginPath();
    panel.steps.forEach(([at, demand, capacity], index) => {
      const [left, width] = this.extent(at, panel.steps[index + 1]?.[0] ?? this.end) ?? [];
      if (!width) return;
      const box = (colour, low, high) => {
        pen.fillStyle = colour;
        pen.fillRect(Math.floor(left), y(high), Math.ceil(left + width) - Math.floor(left), y(low) - y(high));
      };
      box("#c3d5fb", 0, Math.min(demand, capacity));
      if (demand > capacity) box("#f97066", capacity, demand);
      pen.lineTo(left, y(capacity));
      pen.lineTo(left + width, y(capacity));
    });
    Object.assign(pen, { strokeStyle: INK, lineWidth: this.scale < 1 ? 0.4 : 1 }).stroke();
    const capacity = panel.steps[0][2];
    for (const amount of [0, top]) this.gutter(pen, figure(amount), Math.min(66, y(amount)));
    if (y(capacity) > 18 && y(capacity) < 56) this.gutter(pen, figure(capacity), y(capacity));
  }

  // Many rows are squeezed to give an overview, and become readable once zoomed in.
  rowHeight(count) {
    const overview = Math.max(1, Math.min(ROW, TALLEST_OVERVIEW / count));
    return Math.min(this.scale < 8 ? overview : Math.max(overview, READABLE_ROW), TALLEST_CANVAS / count);
  }

  drawSpans(panel) {
    const row = this.rowHeight(panel.rows.length);
    const height = panel.top ? 440 : Math.ceil(row * panel.rows.length) + 2;
    const pen = this.pen(panel.canvas, height);
    panel.y = panel.top ? (amount) => height - 6 - ((height - 12) * amount) / panel.top : (index) => index * row;
    if (row >= 11) panel.rows.forEach((name, index) => this.gutter(pen, name, panel.y(index + 0.5)));
    for (let amount = 0; panel.top && amount <= panel.top; amount += roundStep(panel.top / 8)) {
      this.gutter(pen, figure(amount), panel.y(amount));
    }
    for (const span of panel.spans) this.drawSpan(pen, panel, span);
    pen.globalAlpha = 1;
    pen.font = `${this.scale < 1 ? 6 : Math.max(7, Math.min(12, row))}px sans-serif`;
    for (const [at, index, symbol] of panel.marks) {
      const [glyph, colour] = SYMBOLS[symbol];
      if (at < this.from || at > this.to || (symbol === "move" && this.scale < 4)) continue;
      if (symbol === "configure") Object.assign(pen, { fillStyle: colour }).fillRect(this.x(at) - 1, 0, 2, height);
      else this.label(pen, glyph, this.x(at), panel.y((index ?? 0) + 0.5), "center", colour);
    }
  }

  drawSpan(pen, panel, span) {
    const [start, end, low, high, colour, name, place] = span;
    const [left, width] = this.extent(start, end) ?? [];
    if (!width) return;
    const tall = Math.abs(panel.y(high) - panel.y(low));
    const inset = !place ? 0.4 * tall : tall < 4 ? 0 : panel.top ? 0.5 : 1.5;
    const top = Math.min(panel.y(low), panel.y(high));
    const box = [left, top + inset, Math.max(0.5, width > 4 ? width - 1 : width), tall - 2 * inset];
    pen.globalAlpha = this.matches(span) ? 1 : 0.15;
    Object.assign(pen, { fillStyle: colour }).fillRect(...box);
    if (this.conflict.has(name) && (tall >= 6 || panel.top)) Object.assign(pen, { strokeStyle: RED }).strokeRect(...box);
    const texts = panel.rows[low] === name ? [place] : [`${name}  ${place}`, name];
    if (tall >= 12 && place) this.inscribe(pen, texts, left, width, top + tall / 2 + 0.5);
  }
}

// A problem is drawn when it is first opened, so that a page of hundreds loads at once.
for (const details of document.querySelectorAll("details")) {
  let timelines;
  const reveal = () => {
    if (!details.open) return;
    timelines?.forEach((timeline) => timeline.draw());
    timelines ??= [...details.querySelectorAll(".timeline")].map((root) => new Timeline(root));
  };
  details.ontoggle = reveal;
  reveal();
}

function openLinked() {
  const details = document.getElementById(location.hash.slice(1));
  if (details) Object.assign(details, { open: true }).scrollIntoView();
}
addEventListener("hashchange", openLinked);
openLinked();
