// Draws the state that the node sends. Whatever the operator may be typing in is updated in place.
const figure = byId("figure") && new Figure(byId("figure"));
const chosenSignals = () => [...document.querySelectorAll("#plots select")].map((select) => select.value);

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function showBanner(mood, state, awaiting) {
  byId("banner").dataset.mood = mood;
  setText(byId("state"), state);
  setText(byId("awaiting"), awaiting);
}

function showAnswer(text, refused = false) {
  setText(byId("answer"), text);
  byId("answer").classList.toggle("refused", refused);
}

let shownProposal = null;

function showProposal(proposal) {
  for (const id of ["parameters", "prediction"]) byId(id).classList.toggle("stale", !proposal);
  if (!proposal || proposal.id === shownProposal) return;
  shownProposal = proposal.id;
  setText(byId("proposal-title"), `Parameters of trial ${proposal.id}${proposal.condition ? `, under ${proposal.condition}` : ""}`);
  const { cost, cost_low: low, cost_high: high, fall_chance: chance } = proposal.prediction;
  const tile = (label, value, remark = "") => html("div", {}, label, html("b", {}, value), remark);
  const rough = (value) => short(+value.toPrecision(3));
  const tiles = [];
  if (cost !== undefined) tiles.push(tile("Expected cost", rough(cost), low === undefined ? "" : `90%: ${rough(low)} to ${rough(high)}`));
  const percent = (share) => `${Math.min(Math.max(Math.round(100 * share), 1), 99)}%`;
  if (chance !== undefined) tiles.push(tile("Chance of a fall", percent(chance)));
  for (const [metric, share] of Object.entries(proposal.unmet_chances)) tiles.push(tile("Chance of breaking", percent(share), metric));
  byId("prediction").replaceChildren(...(tiles.length ? tiles : [html("div", {}, `From ${proposal.origin}, with no prediction.`)]));
  const row = ({ name, value, place }) =>
    html("tr", {}, html("td", {}, name), html("td", { class: "number" }, html("b", {}, value)),
      html("td", {}, html("div", { class: "range", title: "Within its bounds" }, html("i", { style: `left: ${100 * place}%` }))));
  byId("parameters").replaceChildren(...proposal.parameters.map(row));
}

function showSignals({ trial_id: id, offered, plots }) {
  byId("no-signals").hidden = plots.length > 0;
  setText(byId("signals-title"), id ? `Signals of trial ${id}` : "Signals");
  const holder = byId("plots");
  while (holder.children.length < plots.length) {
    const select = html("select", { "aria-label": "Signal" });
    select.onchange = () => select.blur(); // or a key would pick another signal too
    holder.append(html("div", { class: "plot" }, svg("svg"), html("label", {}, select, html("span"))));
  }
  const end = Math.max(0, ...plots.map(({ line }) => line[0].at(-1) ?? 0));
  for (const [index, plot] of plots.entries()) {
    const [canvas, select, reading] = ["svg", "select", "span"].map((tag) => holder.children[index].querySelector(tag));
    if (select.length !== offered.length) select.replaceChildren(...offered.map((name) => html("option", { value: name }, name)));
    if (document.activeElement !== select) select.value = plot.signal;
    setText(reading, `${short(plot.line[1].at(-1))} ${plot.unit}`);
    drawSignal(canvas, plot, end);
  }
}

function newRow(id) {
  const limit = byId("rows").dataset.longestNote;
  const note = html("input", { class: "note", maxlength: limit, "data-trial": id, "aria-label": `Note on trial ${id}` });
  return html("tr", { id: `trial-${id}` }, html("td", { class: "note-cell" }, note));
}

function showStudy({ done, budget, costs, unmet, names, rows }) {
  const falls = costs.filter(([, cost]) => cost === null).length;
  setText(byId("progress"), `${done} of ${budget} trials · ${falls} ${falls === 1 ? "fall" : "falls"}`);
  drawCosts(byId("cost-chart"), costs, unmet, budget);
  const cell = (tag, kind) => (content) => html(tag, { class: kind }, content);
  byId("columns").replaceChildren(...["Trial", "Result"].map(cell("th", "")), cell("th", "number")("Cost"),
    ...["Reason", "Note"].map(cell("th", "")), ...names.map(cell("th", "number")));
  for (const { id, verdict, cost, values, reason, note } of rows) {
    const row = byId(`trial-${id}`) ?? byId("rows").insertBefore(newRow(id), byId("rows").firstChild);
    const [kept, field] = [row.querySelector(".note-cell"), row.querySelector(".note")];
    for (const old of [...row.children]) if (old !== kept) old.remove();
    kept.before(html("td", {}, id), html("td", {}, html("span", { class: `badge ${verdict}` }, verdict)));
    kept.before(cell("td", "number")(cost), html("td", { class: "reason", title: reason }, reason));
    kept.after(...values.map(cell("td", "number")));
    field.defaultValue = note; // which leaves what is being typed alone
  }
}
