// Fills each study's chapter. A click on a trial, in any chart or in the table, opens it.
function fillChapter(article) {
  const study = JSON.parse(article.querySelector("script").textContent);
  const part = (name) => article.querySelector(`.${name}`);
  const viewer = part("viewer") && new Viewer(part("viewer"), study);
  const linked = (drawing) => drawing.then((chart) => chart.on("plotly_click", ({ points: [{ customdata: id }] }) => id && viewer.visit(id)));
  const newChart = (name) => part(name).appendChild(html("div", { class: "chart" }));
  if (part("costs")) linked(plotCosts(part("costs"), study));
  if (part("importance")) plotImportance(part("importance"), study.importance);
  for (const slice of study.slices) linked(plotSlice(newChart("slices"), slice));
  for (const feature of study.features) linked(plotFeature(newChart("features"), feature));
  for (const row of article.querySelectorAll("[data-trial]")) row.onclick = () => viewer.visit(+row.dataset.trial);
  return study;
}

const studies = [...document.querySelectorAll("article")].map(fillChapter);
if (byId("comparison")) plotComparison(studies);
