// The report's charts. Plotly reads tags in any label, so a user's text goes through `plain` first.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("%", "&#37;");
const axis = (title, more = {}) => ({ title: { text: plain(title), standoff: 6 }, gridcolor: "#edf0f4", zeroline: false, automargin: true, ...more });
const lane = { overlaying: "y", range: [0, 1], visible: false, fixedrange: true }; // a second y axis, for falls
const column = (rows, index) => rows.map((row) => row[index]);

function plot(element, data, layout) {
  const font = { family: "system-ui, sans-serif", size: 12, color: colour("soft") };
  const usual = { font, margin: { l: 10, r: 10, t: 10, b: 10 }, showlegend: false, hovermode: "closest", legend: { orientation: "h", y: 1.02, yanchor: "bottom" } };
  return Plotly.react(element, data, { ...usual, ...layout }, { responsive: true, displayModeBar: false });
}

// Points that stand for trials, each given as [id, x, y].
function marks(rows, fell, more = {}) {
  const marker = fell ? { color: colour("red"), symbol: "x-thin", size: 7, line: { color: colour("red"), width: 2 } } : { color: colour("blue"), size: 7 };
  const hovertemplate = `Trial %{customdata}: ${fell ? "fell" : "%{y:.4g}"}<extra></extra>`;
  return { mode: "markers", customdata: column(rows, 0), x: column(rows, 1), y: column(rows, 2), marker, hovertemplate, cliponaxis: false, ...more };
}

// Over the trials that count: the lowest cost so far, and the falls so far.
function progress(trials) {
  const done = trials.filter(({ verdict }) => ["ok", "unmet", "fell"].includes(verdict));
  let [lowest, falls] = [null, 0];
  return {
    ids: done.map(({ id }) => id),
    lowest: done.map(({ verdict, cost }) => (lowest = verdict === "ok" ? Math.min(lowest ?? cost, cost) : lowest)),
    falls: done.map(({ verdict }) => (falls += verdict === "fell")),
  };
}

const countAxis = (title, most) => axis(title, most < 9 ? { dtick: 1 } : {});

function plotCosts(element, { trials, best }) {
  const of = (wanted, height) => trials.filter(({ verdict }) => verdict === wanted).map(({ id, cost }) => [id, id, height ?? cost]);
  const { ids, lowest } = progress(trials);
  const star = { color: colour("orange"), symbol: "star", size: 15 };
  const data = [
    { name: "lowest so far", x: ids, y: lowest, mode: "lines", line: { color: colour("green"), shape: "hv" }, hoverinfo: "skip" },
    marks(of("ok"), false, { name: "cost" }),
    ...(of("unmet").length ? [marks(of("unmet"), false, { name: "broke a requirement", marker: { symbol: "circle-open", size: 9, color: "#9a6400" } })] : []),
    marks(of("fell", 0.95), true, { name: "fall", yaxis: "y2" }),
    marks(of("ok").filter(([id]) => id === best), false, { name: "best", marker: star }),
  ];
  const yaxis = axis("cost", { domain: [0, 0.88], visible: Boolean(of("ok").length + of("unmet").length) });
  const falls = { range: [0.9, 1], domain: [0.9, 1], visible: false, fixedrange: true };
  return plot(element, data, { showlegend: true, xaxis: countAxis("trial", trials.length), yaxis, yaxis2: falls });
}

function plotImportance(element, importance) {
  const shown = importance.slice(0, 12).reverse();
  const places = shown.map((_, index) => index);
  const bars = { type: "bar", orientation: "h", x: column(shown, 1), y: places, width: 0.6, marker: { color: colour("blue") }, hovertemplate: "%{x:.0%}<extra></extra>" };
  const names = { tickvals: places, ticktext: column(shown, 0).map((name) => `${plain(name)} `), showgrid: false };
  plot(element, [bars], { xaxis: axis("", { tickformat: ".0%" }), yaxis: axis("", names) });
}

function plotSlice(element, { name, log, choices, values, best, cost, cost_low, cost_high, fall_chance, tried }) {
  const curve = (y, more) => ({ x: values, y, mode: "lines", hoverinfo: "skip", ...more });
  const successes = tried.filter(([, , measured]) => measured !== null);
  const data = [
    curve(cost_low, { line: { width: 0 } }),
    curve(cost_high, { line: { width: 0 }, fill: "tonexty", fillcolor: "rgba(31, 99, 198, 0.14)" }),
    curve(cost, { line: { color: colour("blue") }, hoverinfo: "x+y" }),
    curve(fall_chance, { yaxis: "y2", line: { color: colour("red"), width: 1.5 }, hoverinfo: "x+y" }),
    marks(successes, false, { marker: { color: colour("ink"), size: 5, opacity: 0.5 } }),
    marks(tried.filter(([, , measured]) => measured === null).map(([id, value]) => [id, value, 1]), true, { yaxis: "y2", opacity: 0.6 }),
  ];
  const labels = choices.length ? { tickvals: values, ticktext: values.map((index) => plain(choices[index])) } : {};
  const mark = { type: "line", x0: best, x1: best, yref: "paper", y0: 0, y1: 1, line: { color: colour("orange"), width: 1.5, dash: "dot" } };
  const yaxis2 = { ...lane, visible: true, side: "right", tickformat: ".0%", tickvals: [0, 0.5, 1], showgrid: false, zeroline: false, automargin: true, color: colour("red") };
  return plot(element, data, { xaxis: axis(name, log ? { type: "log", dtick: "D2", minorloglabels: "complete" } : labels), yaxis: axis("cost"), yaxis2, shapes: [mark] });
}

function plotFeature(element, { name, points }) {
  const numbers = [...column(points, 1), ...column(points, 2)];
  const ends = [Math.min(...numbers), Math.max(...numbers)];
  const equal = { x: ends, y: ends, mode: "lines", line: { color: "#b9c2ce", width: 1 }, hoverinfo: "skip" };
  const data = [equal, ...[false, true].map((fell) => marks(points.filter((point) => point[3] === fell), fell))];
  const title = { text: plain(name), font: { size: 13, color: colour("ink") } };
  return plot(element, data, { title, margin: { l: 10, r: 10, t: 30, b: 10 }, xaxis: axis("simulated"), yaxis: axis("measured") });
}

function plotComparison(studies) {
  const runs = studies.map(({ label, trials }) => ({ label, ...progress(trials) }));
  const most = Math.max(...runs.map(({ ids }) => ids.length));
  for (const [id, key, title] of [["lowest-costs", "lowest", "lowest cost so far"], ["all-falls", "falls", "falls so far"]]) {
    const data = runs.map((run) => ({ name: plain(run.label), x: run.ids.map((_, index) => index + 1), y: run[key], mode: "lines", line: { shape: "hv" } }));
    plot(byId(id), data, { showlegend: true, xaxis: countAxis("trials", most), yaxis: axis(title) });
  }
}
