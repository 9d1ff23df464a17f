const UNCLEAR = "unclear";
const byId = (id) => document.getElementById(id);
const { token, title, tasks, clips } = await (await fetch("/api/session")).json();

// A step is one task of one clip. One past the last step is the closing screen.
const steps = clips.flatMap((clip, number) => clip.tasks.map((task) => ({ clip, number, task })));
const isOpen = ({ clip, task }) => !Object.hasOwn(clip.answers, task);
const views = new Map();
let at = 0;
let lastSave = Promise.resolve();
let leaving = false;
let keys = new Map();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function viewOf(clip) {
  if (!views.has(clip)) {
    const source = (name) => `/media/${clip.id}/${name}`;
    const stills = clip.stills.map((name, n) => element("img", { src: source(name), alt: `Frame ${n + 1}` }));
    const view = element("div", {}, element("div", { className: "sheet", onclick: enlarge }, ...stills));
    if (clip.video) {
      const playback = { muted: true, loop: true, controls: true, playsInline: true, preload: "auto" };
      view.prepend(element("video", { src: source(clip.video), ...playback }));
    }
    views.set(clip, view);
  }
  return views.get(clip);
}

function showMedia(step) {
  const view = step && viewOf(step.clip);
  if (byId("media").firstChild !== view) {
    byId("media").replaceChildren(...(view ? [view] : []));
    // A play() that is cut short by the next clip is no fault.
    view?.querySelector("video")?.play().catch(() => {});
    scrollTo(0, 0);
  }
  const next = step && steps.find((later, n) => n > at && later.clip !== step.clip && isOpen(later));
  for (const clip of views.keys()) if (clip !== step?.clip && clip !== next?.clip) views.delete(clip);
  if (next) viewOf(next.clip);
}

// Digits always work. Initials do too, if each choice has its own.
function keysFor(choices) {
  const initials = choices.map((choice) => choice[0].toLowerCase());
  const distinct = new Set([..."uz", ...initials]).size === choices.length + 2;
  const byInitial = distinct && initials.every((initial) => /[a-z]/.test(initial));
  const inOrder = [..."1234567890abcdefghijklmnopqrstvwxy"];
  return choices.map((_, n) => [byInitial && initials[n], (!byInitial || n < 10) && inOrder[n]].filter(Boolean));
}

function show(position) {
  at = position;
  const step = steps[at];
  const graded = clips.filter((clip) => clip.tasks.every((task) => !isOpen({ clip, task }))).length;
  Object.assign(byId("progress"), { max: clips.length, value: graded });
  byId("count").textContent = `${graded} of ${clips.length} graded`;
  byId("back").disabled = at === 0;
  byId("skip").disabled = byId("enlarge").disabled = byId("noting").hidden = !step;
  showMedia(step);

  const task = step && tasks[step.task];
  const part = step?.clip.tasks.length > 1 ? `, question ${step.clip.tasks.indexOf(step.task) + 1} of ${step.clip.tasks.length}` : "";
  const closing = graded === clips.length ? "All graded and saved. You can close this tab." : "Some clips were skipped. Reload to return to them.";
  byId("step").textContent = step ? `Clip ${step.number + 1}${part}` : "";
  byId("question").textContent = task?.question ?? closing;
  byId("rules").textContent = task?.rules ?? "";
  byId("note").value = step?.clip.note ?? "";
  const placeholder = task?.type === "span" ? "START to END, in seconds" : "Your answer, then Enter";
  Object.assign(byId("typed"), { hidden: !task || task.choices.length > 0, placeholder, value: step?.clip.answers[step.task] ?? "" });
  byId("typed").focus();

  keys = new Map(Object.entries({ arrowleft: "back", backspace: "back", arrowright: "skip", z: "enlarge" }).map(([key, id]) => [key, () => byId(id).click()]));
  keys.set("/", () => byId("note").focus());
  const shortcuts = task ? [...keysFor(task.choices), ["u"]] : [];
  byId("choices").replaceChildren(...shortcuts.map((own, n) => {
    const choice = task.choices[n] ?? UNCLEAR;
    for (const key of own) keys.set(key, () => answer(choice));
    const ariaPressed = String(step.clip.answers[step.task] === choice);
    return element("button", { onclick: () => answer(choice), ariaPressed }, element("kbd", { hidden: !own.length }, own[0] ?? ""), ` ${choice}`);
  }));
}

// True once the server has it on disk.
function save(answers) {
  const [{ clip }, note] = [steps[at], byId("note").value];
  return (lastSave = lastSave.then(() => send(clip, answers, note)));
}

async function send(clip, answers, note) {
  if (note === clip.note && !Object.keys(answers).length) return true;
  let problem = null;
  try {
    const response = await fetch("/api/grades", {
      method: "POST",
      keepalive: true,
      headers: { "Content-Type": "application/json", "X-Page-Token": token },
      body: JSON.stringify({ clip_id: clip.id, answers, note }),
    });
    if (!response.ok) problem = (await response.json()).error;
  } catch {
    problem = "The server does not answer. Start it again, then reload.";
  }
  Object.assign(byId("error"), { hidden: !problem, textContent: `Not saved. ${problem}` });
  if (!problem) Object.assign(clip, { answers: { ...clip.answers, ...answers }, note });
  return !problem;
}

function firstOpen(from) {
  const found = steps.findIndex((step, n) => n >= from && isOpen(step));
  return found < 0 ? steps.length : found;
}

// Until the page has moved on, further keys would be meant for a clip that is not yet shown.
async function leave(answers, destination) {
  if (leaving) return;
  leaving = true;
  if (!steps[at] || (await save(answers))) show(destination());
  leaving = false;
}

const answer = (choice) => leave({ [steps[at].task]: choice }, () => firstOpen(at + 1));
const move = (by) => leave({}, () => at + by);

function enlarge() {
  byId("media").classList.toggle("enlarged");
}

addEventListener("keydown", (event) => {
  if (event.target === byId("typed")) {
    if (event.key === "Enter" && !event.repeat) answer(byId("typed").value);
    return;
  }
  if (event.target === byId("note")) {
    if (event.key === "Enter" || event.key === "Escape") {
      byId("note").blur();
      save({});
    }
    return;
  }
  const action = keys.get(event.key.toLowerCase());
  // A held key must not answer for clips that nobody has seen.
  if (!action || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
addEventListener("pagehide", () => steps[at] && save({}));
byId("back").onclick = () => move(-1);
byId("skip").onclick = () => move(1);
byId("enlarge").onclick = enlarge;
document.title = byId("title").textContent = title;
show(firstOpen(0));
