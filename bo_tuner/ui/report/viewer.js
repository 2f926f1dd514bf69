// One trial at a time: its signals, and its gait.
const PANEL_HEIGHT = 130; // px

function unpack({ low, step, levels }) {
  const bytes = new DataView(Uint8Array.from(atob(levels), (character) => character.charCodeAt(0)).buffer);
  return Array.from({ length: bytes.byteLength / 2 }, (_, index) => {
    const level = bytes.getUint16(2 * index, true);
    return level === 0xffff ? NaN : low + step * level;
  });
}

function plotTraces(element, { panels, signals }) {
  const data = [];
  const end = Math.max(...Object.values(signals).map(([time]) => unpack(time).at(-1)));
  const height = PANEL_HEIGHT * Math.max(panels.length, 2) + 40;
  element.style.height = `${height}px`;
  const layout = { height, annotations: [], margin: { l: 10, r: 10, t: 20, b: 10 } };
  for (const [index, { signal, unit, target, limits }] of panels.entries()) {
    const [suffix, top] = [index ? index + 1 : "", 1 - index / panels.length];
    const [time, values] = signals[signal].map(unpack);
    time.push(end); // a rare signal holds its value
    values.push(values.at(-1));
    const shared = { xaxis: `x${suffix}`, yaxis: `y${suffix}`, mode: "lines", hovertemplate: "%{y:.4g} at %{x:.2f} s<extra></extra>" };
    data.push({ ...shared, x: time, y: values, line: { color: colour("blue"), width: 1.3 } });
    const [times, wanted] = typeof target === "number" ? [[0], [target]] : (signals[target]?.map(unpack) ?? []);
    if (times) data.push({ ...shared, x: [...times, time.at(-1)], y: [...wanted, wanted.at(-1)], line: { color: colour("orange"), shape: "hv" } });
    const known = values.filter(Number.isFinite);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    for (const limit of limits.filter((value) => Math.abs(value - (low + high) / 2) < high - low)) {
      data.push({ ...shared, x: [time[0], time.at(-1)], y: [limit, limit], line: { color: colour("red"), width: 1, dash: "dash" } });
    }
    layout[`xaxis${suffix}`] = axis("", { anchor: `y${suffix}`, matches: index ? "x" : undefined, ticksuffix: " s" });
    layout[`yaxis${suffix}`] = axis("", { anchor: `x${suffix}`, domain: [top - (panels.length > 1 ? 0.68 : 1) / panels.length, top] });
    const text = `<b>${plain(signal)}</b> ${unit}${times ? ", and its target" : ""}`;
    layout.annotations.push({ text, xref: "paper", yref: "paper", x: 0, y: top, yanchor: "bottom", showarrow: false });
  }
  plot(element, data, layout);
}

class Gait {
  constructor(element) {
    [this.canvas, this.button, this.slider, this.clock] = ["svg", "button", "input", "output"].map((tag) => element.querySelector(tag));
    this.button.onclick = () => (this.request ? this.pause() : this.play());
    this.slider.oninput = () => this.show(+this.slider.value);
    addEventListener("resize", () => this.frames && this.show(this.time));
  }

  load({ start, period, lengths, x, z }) {
    const size = lengths.reduce((sum, length) => sum + length);
    this.frames = { start, period, lengths, size, x: unpack(x), z: unpack(z) };
    this.end = start + period * (this.frames.x.length / size - 1);
    this.figure = new Figure(this.canvas);
    Object.assign(this.slider, { min: start, max: this.end });
    this.show(start);
  }

  show(time) {
    const { start, period, lengths, size, x, z } = this.frames;
    const place = Math.max((time - start) / period, 0);
    let point = size * Math.floor(place);
    const between = (values, at) => values[at] + (place % 1) * ((values[at + size] ?? values[at]) - values[at]);
    this.figure.draw(lengths.map((length) => Array.from({ length }, () => [between(x, point), between(z, point++)])));
    this.slider.value = this.time = time;
    this.clock.textContent = `${time.toFixed(2)} s`;
  }

  play() {
    let last = performance.now();
    if (this.time >= this.end) this.time = this.frames.start;
    const advance = () => {
      const now = performance.now();
      this.show(Math.min(this.time + (now - last) / 1000, this.end));
      last = now;
      if (this.time < this.end) this.request = requestAnimationFrame(advance);
      else this.pause();
    };
    this.button.textContent = "Pause";
    advance();
  }

  pause() {
    cancelAnimationFrame(this.request);
    this.request = null;
    this.button.textContent = "Play";
  }
}

class Viewer {
  constructor(element, study) {
    Object.assign(this, { element, study, select: element.querySelector("select"), gait: new Gait(element.querySelector(".gait")) });
    this.select.append(...study.trials.map(({ id, verdict }) => html("option", { value: id }, `${id}: ${id === study.best ? "best" : verdict}`)));
    this.select.onchange = () => this.show(+this.select.value);
    element.querySelector(".earlier").onclick = () => this.show(+this.select.value - 1);
    element.querySelector(".later").onclick = () => this.show(+this.select.value + 1);
    this.show(study.best ?? study.trials.length);
  }

  show(id) {
    const [trial, drawing] = [this.study.trials[id - 1], this.study.drawings[id]];
    const part = (name) => this.element.querySelector(`.${name}`);
    if (!trial) return;
    this.select.value = id;
    part("caption").textContent = [trial.cost === null ? "" : `Cost ${short(trial.cost)}`, trial.reason, trial.note].filter(Boolean).join(" · ");
    part("undrawn").hidden = Boolean(drawing);
    part("stage").hidden = !drawing;
    part("gait").hidden = !drawing?.gait;
    this.gait.pause();
    if (drawing?.gait) this.gait.load(drawing.gait);
    if (drawing) plotTraces(part("signals"), drawing);
  }

  visit(id) {
    this.show(id);
    this.element.scrollIntoView({ behavior: "smooth" });
  }
}
