// Small charts that redraw in a millisecond or two, so that the page is always free to take a stop.
const MARGIN = { left: 44, right: 14, top: 20, bottom: 18 };

function ticks([low, high], most, smallestStep = 0) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.999), smallestStep);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function extent(values) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return [0, 1];
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const room = (high - low) * 0.08 || Math.abs(high) * 0.1 || 1;
  return [low - room, high + room];
}

class Chart {
  constructor(element, across, up, { wholeSteps = false, numbered = true, unit = "" } = {}) {
    const [right, bottom] = [element.clientWidth - MARGIN.right, element.clientHeight - MARGIN.bottom];
    this.element = element;
    this.x = (value) => MARGIN.left + ((value - across[0]) / (across[1] - across[0])) * (right - MARGIN.left);
    this.y = (value) => bottom - ((value - up[0]) / (up[1] - up[0])) * (bottom - MARGIN.top);
    element.replaceChildren(svg("line", { x1: MARGIN.left, x2: right, y1: bottom, y2: bottom, stroke: "#b9c2ce" }));
    for (const value of numbered ? ticks(up, Math.max(4, bottom / 35)) : []) {
      this.line(across, [value, value], "line", 1);
      element.append(svg("text", { x: MARGIN.left - 5, y: this.y(value) + 4, "text-anchor": "end" }, short(value)));
    }
    for (const value of ticks(across, Math.max(3, right / 55), +wholeSteps)) {
      element.append(svg("text", { x: this.x(value), y: bottom + 13, "text-anchor": "middle" }, short(value) + unit));
    }
  }

  line(xs, ys, name, width = 1.5, dashes = "") {
    const points = xs.flatMap((x, index) => (ys[index] === null ? [] : `${this.x(x).toFixed(1)},${this.y(ys[index]).toFixed(1)}`));
    const style = `fill: none; stroke: var(--${name}); stroke-width: ${width}; stroke-linejoin: round`;
    this.element.append(svg("polyline", { points: points.join(" "), style, "stroke-dasharray": dashes }));
  }

  // Each value holds until the next, and the last until `end`.
  steps(xs, ys, end, name) {
    this.line(xs.flatMap((x, index) => [x, xs[index + 1] ?? end]), ys.flatMap((y) => [y, y]), name, 2);
  }
}

function drawSignal(element, { line: [times, values], wanted, limits }, end) {
  const shown = [...values, ...(wanted?.[1] ?? [])];
  const [low, high] = extent(shown);
  const near = limits.filter((limit) => Math.abs(limit - (low + high) / 2) < 0.8 * (high - low));
  const span = [0, Math.max(end, 1)];
  const chart = new Chart(element, span, extent([...shown, ...near]), { unit: " s" });
  for (const limit of near) chart.line(span, [limit, limit], "red", 1, "5 4");
  chart.line([...times, end], [...values, values.at(-1)], "blue"); // a rare signal holds its value
  if (wanted) chart.steps(...wanted, end, "orange");
}

// Falls have a lane of their own, since their costs would flatten the others'.
function drawCosts(element, costs, unmet, budget) {
  const successes = costs.filter(([, cost]) => cost !== null);
  const last = costs.at(-1)?.[0] ?? 0;
  const across = [0.5, Math.max(last, budget) + 0.5];
  const chart = new Chart(element, across, extent(successes.map(([, cost]) => cost)), { wholeSteps: true, numbered: successes.length > 0 });
  let lowest = Infinity;
  const kept = successes.filter(([id]) => !unmet.includes(id));
  chart.steps(kept.map(([id]) => id), kept.map(([, cost]) => (lowest = Math.min(lowest, cost))), last, "green");
  for (const [id, cost] of costs) {
    const tip = svg("title", {}, `Trial ${id}: ${cost === null ? "fell" : short(cost)}`);
    const cross = { x: chart.x(id), y: 13, "text-anchor": "middle", style: "fill: var(--red); font-size: 18px; font-weight: 700" };
    const dot = { cx: chart.x(id), cy: chart.y(cost), r: 4, style: unmet.includes(id) ? "fill: none; stroke: var(--blue)" : "fill: var(--blue)" };
    element.append(cost === null ? svg("text", cross, "×", tip) : svg("circle", dot, tip));
  }
}
