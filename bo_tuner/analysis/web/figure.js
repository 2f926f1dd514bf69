// A robot as a stick figure, seen from the side by a camera that follows it.
const MARK_SPACING = 70; // px at least, between the marks on the ground

class Figure {
  constructor(element) {
    this.element = element;
    this.low = this.high = 0; // m: the heights that it has been seen at
  }

  // `lines` are polylines of [x, z], m. The first is the body.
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
    for (const [index, line] of [...lines.entries()].reverse()) {
      const stroke = `var(--${index === 0 ? "ink" : index <= lines.length / 2 ? "blue" : "orange"})`;
      const drawn = line.map(([x, z]) => `${across(x).toFixed(1)},${(ground - z * scale).toFixed(1)}`).join(" ");
      parts.push(svg("polyline", { points: drawn, style: `stroke: ${stroke}; stroke-width: ${index ? 4 : 12}` }));
    }
    this.element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.element.replaceChildren(...parts);
  }
}
