// A robot as a stick figure, seen from the side by a camera that follows it.
const MARK_SPACING = 70; // px at least, between the marks on the ground

const touch = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) < 1e-3;

// Of the lines from the first point, the first is the body. The others get a colour per side, as do their links.
function coloured(lines) {
  const drawn = lines.filter((line) => !line.every((point) => touch(point, line[0])));
  const [body, ...limbs] = drawn.filter((line) => touch(line[0], lines[0][0]));
  const names = new Map(limbs.map((line, index) => [line, index < limbs.length / 2 ? "blue" : "orange"]));
  for (const [line, name] of names) {
    for (const link of drawn) if (!names.has(link) && line.slice(1).some((point) => touch(point, link[0]))) names.set(link, name);
  }
  return drawn.map((line) => [line, line === body ? "ink" : (names.get(line) ?? "blue")]);
}

class Figure {
  constructor(element) {
    this.element = element;
    this.low = this.high = 0; // m: the heights that it has been seen at
  }

  // `lines` are polylines of [x, z], m.
  draw(lines) {
    const { clientWidth: width, clientHeight: height } = this.element;
    const points = lines.flat();
    if (!points.length || !points.flat().every(Number.isFinite)) return;
    const heights = points.map(([, z]) => z);
    const reach = Math.max(...points.map(([x, z]) => Math.hypot(x - points[0][0], z - points[0][1])));
    this.high = Math.max(this.high, ...heights, reach, 0.05);
    this.low = Math.min(0, ...heights);
    const scale = Math.min((height - 40) / (this.high - this.low), width / (2.2 * reach));
    const ground = height - 26 + this.low * scale;
    const across = (x) => width / 2 + (x - points[0][0]) * scale;
    const decade = 10 ** Math.floor(Math.log10(MARK_SPACING / scale));
    const spacing = decade * [2, 5, 10].find((multiple) => multiple === 10 || multiple * decade * scale >= MARK_SPACING);
    const parts = [svg("rect", { y: ground, width, height, fill: "#eef1f5" })];
    parts.push(svg("line", { x2: width, y1: ground, y2: ground, stroke: "#8893a2" }));
    const first = Math.floor((points[0][0] - width / 2 / scale) / spacing);
    for (let mark = 0; mark < width / scale / spacing + 2; mark++) {
      const x = across((first + mark) * spacing);
      parts.push(svg("line", { x1: x, x2: x, y1: ground, y2: ground + 6, stroke: "#8893a2" }));
      parts.push(svg("text", { x, y: ground + 19, "text-anchor": "middle" }, `${short((first + mark) * spacing)} m`));
    }
    for (const [line, name] of coloured(lines).reverse()) {
      const drawn = line.map(([x, z]) => `${across(x).toFixed(1)},${(ground - z * scale).toFixed(1)}`).join(" ");
      parts.push(svg("polyline", { points: drawn, style: `stroke: var(--${name}); stroke-width: ${name === "ink" ? 12 : 4}` }));
    }
    this.element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.element.replaceChildren(...parts);
  }
}
