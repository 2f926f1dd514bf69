// Asks the node for its state, and sends the operator's commands. None is ever repeated or kept for later.
const TOKEN = new URLSearchParams(location.search).get("token");
const PATIENCE = 1500; // ms without an answer, after which the connection counts as lost
const ANSWER_PATIENCE = 5000; // ms
const [MOVING_PAUSE, USUAL_PAUSE, PLOT_PAUSE] = [50, 200, 200]; // ms
const KEYS = { s: "start", d: "discard", k: "skip", f: "fall" };
const MOVING = ["applying", "running", "stopping"];

let shown = null; // the state on the screen; null while it cannot be trusted
let study = null;
let finished = false;
let plottedAt = -Infinity;

// The trial that a button names, which is the only one that its command can reach.
function trialOf(action) {
  const { state, trial_id: current, last_id: last } = shown?.status ?? {};
  return (action === "discard" && ![...MOVING, "awaiting a cost"].includes(state) ? last : current) ?? 0;
}

const allowed = (action) => action === "stop" || Boolean(shown?.status.actions.includes(action));

function showControls() {
  for (const action of ["start", "discard"]) {
    byId(action).disabled = !allowed(action);
    setText(byId(action).querySelector("span"), allowed(action) ? `trial ${trialOf(action)}` : "");
  }
  byId("stop").disabled = finished;
  for (const action of ["skip", "fall"]) byId(action).hidden = !allowed(action);
  byId("cost-form").hidden = !allowed("cost");
}

function show(state) {
  const { status } = state;
  const earlier = shown?.status;
  finished = status?.state === "finished";
  shown = status && state.hears_manager ? state : null;
  if (finished) showBanner("finished", "Finished", "All trials are done. Next: bo-tuner best, and bo-tuner report.");
  else if (!status) showBanner("busy", "Starting", "The trial manager has not been heard yet.");
  else if (!shown) showBanner("lost", "The trial manager is silent", "This page cannot tell what the robot does. Be ready to stop it by hand.");
  else {
    const waits = status.state === "awaiting the operator" || status.state === "awaiting a cost";
    const mood = status.problem ? "problem" : waits ? "ready" : MOVING.includes(status.state) ? "moving" : "busy";
    showBanner(mood, status.state === "running" ? `Running · ${status.seconds.toFixed(1)} s` : status.state, status.awaiting);
  }
  showControls();
  if (shown && byId("cost-form").dataset.trial !== String(status.trial_id)) {
    byId("cost-form").dataset.trial = status.trial_id;
    byId("cost").value = "";
    showAnswer("");
  }
  if (status?.state === "awaiting a cost" && earlier?.state !== status.state && !isTypingNote()) byId("cost").focus();
  showProposal(state.proposal);
  if (state.study) showStudy((study = state.study));
  if (state.signals) showSignals(state.signals);
  figure?.draw(state.figure);
}

function showLoss(refused) {
  shown = null;
  const remedy = refused ? "This address is of an earlier run: open the new one." : "Trying again.";
  if (!finished) showBanner("lost", "Connection lost", `Stop may not reach the robot: use its own emergency stop. ${remedy}`);
  showControls();
}

async function poll() {
  const query = new URLSearchParams({ token: TOKEN, revision: study?.revision ?? 0 });
  if (performance.now() - plottedAt > PLOT_PAUSE) {
    plottedAt = performance.now();
    for (const name of ["", ...chosenSignals()]) query.append("plot", name);
  }
  let response = null;
  try {
    response = await fetch(`state?${query}`, { signal: AbortSignal.timeout(PATIENCE) });
    show(await response.json());
  } catch (error) {
    showLoss(response?.status === 403);
    if (finished) return;
  }
  setTimeout(poll, MOVING.includes(shown?.status.state) && !document.hidden ? MOVING_PAUSE : USUAL_PAUSE);
}

async function post(path, content, done = "") {
  try {
    const request = { method: "POST", body: JSON.stringify(content), signal: AbortSignal.timeout(ANSWER_PATIENCE) };
    const { accepted, reason } = await (await fetch(`${path}?${new URLSearchParams({ token: TOKEN })}`, request)).json();
    showAnswer(reason || done, !accepted);
  } catch {
    showAnswer(`No answer: the ${content.action ?? "note"} may not have arrived.`, true);
  }
}

function send(action, cost) {
  if (allowed(action)) post("command", { action, trial: trialOf(action), cost, seen: shown?.now });
}

const isTypingNote = () => document.activeElement.matches(".note");

for (const action of ["stop", ...Object.values(KEYS)]) {
  byId(action).onclick = (event) => {
    byId(action).blur(); // or Enter would press it again, for the next trial
    if (event.detail < (action === "stop" ? 1 : 2)) send(action); // `detail` counts clicks
  };
}
// On the way down, since a finger that slips off the button has still meant it.
byId("stop").onpointerdown = () => send("stop");

byId("cost-form").onsubmit = (event) => {
  event.preventDefault();
  send("cost", byId("cost").valueAsNumber);
  byId("cost").blur();
};

byId("rows").onchange = ({ target: field }) => {
  post("note", { trial: +field.dataset.trial, text: field.value }, `Kept the note on trial ${field.dataset.trial}.`);
  field.blur();
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key?.toLowerCase()];
  if (event.key === "Escape" || (event.key === " " && !isTypingNote())) {
    event.preventDefault();
    if (!event.repeat) send("stop");
  } else if (action && !isTypingNote() && !event.target.matches("select")) {
    if (!(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) send(action);
  }
});
addEventListener("resize", () => study && showStudy(study));
poll();
