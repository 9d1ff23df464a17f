import { byId, element } from "./dom.js";
import * as player from "./player.js";
import { save, session, showError } from "./saving.js";

const UNCLEAR = "unclear";
const DOUBLE_CLICK_MS = 400;
const NOTE_PAUSE_MS = 400;
const BUTTONS = {
  arrowleft: "back", backspace: "back", arrowright: "skip", z: "enlarge", ";": "listing", " ": "play",
  ",": "earlier", ".": "later", "-": "speed", "=": "loop", "[": "from", "]": "to", enter: "send",
};
const REPEATABLE = [",", "."];
const { title, tasks, clips } = session;

// A step is one question about one clip. One past the last step is the closing screen.
const steps = clips.flatMap((clip, number) => clip.tasks.map((task) => ({ clip, number, task })));
const isOpen = ({ clip, task }) => !Object.hasOwn(clip.answers, task);
const isDone = (clip) => clip.tasks.every((task) => !isOpen({ clip, task }));
const skipped = new Set(JSON.parse(sessionStorage.getItem(title) ?? "[]"));
let at = 0;
let busy = true;
let visible = false;
let answerKeys = new Map();
let marks = [];
let noteTimer;

// A choice that is a digit has that key. Otherwise digits go in order, and initials if all differ.
function keysFor(choices) {
  const letters = [..."abcdefghijklmnopqrstvwxy"];
  const own = choices.map((choice) => (/^[0-9a-tv-y]$/i.test(choice) ? choice.toLowerCase() : null));
  if (choices.some((choice) => /^\d/.test(choice)) || own.every(Boolean)) {
    const free = letters.filter((letter) => !own.includes(letter));
    return own.map((key) => [key ?? free.shift()].filter(Boolean));
  }
  const initials = choices.map((choice) => choice[0].toLowerCase());
  const byInitial = new Set(initials).size === choices.length && initials.every((initial) => letters.includes(initial));
  return choices.map((_, n) => [byInitial && initials[n], "1234567890"[n]].filter(Boolean));
}

// The question changes only with the pictures, so no answer is to a clip that is not on screen.
async function show(position, clicked = false) {
  const step = steps[position];
  const view = step ? await player.preload(step.clip) : null;
  [at, visible] = [position, Boolean(view)];
  player.display(view);
  const next = steps.find((later, n) => n > at && later.clip !== step.clip && isOpen(later));
  player.keepOnly([step?.clip, next?.clip]);
  if (next) player.preload(next.clip);
  if (step && !view) showError("This clip's media is missing, so it cannot be graded. Skip it, or run clipset build.");

  const graded = clips.filter(isDone).length;
  Object.assign(byId("progress"), { max: clips.length, value: graded });
  byId("count").textContent = `${graded} of ${clips.length} graded`;
  byId("back").disabled = at === 0;
  byId("skip").disabled = byId("enlarge").disabled = byId("noting").hidden = !step;
  const task = step && tasks[step.task];
  const part = step?.clip.tasks.length > 1 ? `, question ${step.clip.tasks.indexOf(step.task) + 1} of ${step.clip.tasks.length}` : "";
  const closing = graded === clips.length ? "All graded and saved. You can close this tab." : "Some clips were skipped. Open Clips to return to them.";
  byId("step").textContent = step ? `Clip ${step.number + 1}${part}` : "";
  byId("question").textContent = task?.question ?? closing;
  byId("rules").textContent = task?.rules ?? "";
  byId("note").value = step?.clip.draft ?? step?.clip.note ?? "";
  byId("notes").replaceChildren(...(view?.notes ?? []).map((note) => element("li", {}, note)));
  showAnswers(step, task, clicked);
  busy = false;
}

function showAnswers(step, task, clicked) {
  const given = step?.clip.answers[step.task];
  const shortcuts = task ? [...keysFor(task.choices), ["u"]] : [];
  answerKeys = new Map();
  const buttons = shortcuts.map((own, n) => {
    const choice = task.choices[n] ?? UNCLEAR;
    for (const key of own) answerKeys.set(key, choice);
    const onclick = (event) => event.detail < 2 && answer(choice, true);
    const properties = { onclick, ariaPressed: String(given === choice), disabled: clicked || !visible };
    return element("button", properties, element("kbd", { hidden: !own.length }, own[0]), ` ${choice}`);
  });
  byId("choices").replaceChildren(...buttons);
  // The second half of a double click lands here.
  if (clicked && visible) setTimeout(() => buttons.forEach((button) => (button.disabled = false)), DOUBLE_CLICK_MS);

  marks = [];
  byId("typing").hidden = !task || task.choices.length > 0;
  byId("from").hidden = byId("to").hidden = task?.type !== "span";
  const placeholder = { span: "START to END, in seconds", number: "A number" }[task?.type] ?? "A few words";
  Object.assign(byId("typed"), { placeholder, value: given === UNCLEAR ? "" : given ?? "" });
  if (byId("typing").hidden || task.type === "span") byId("typed").blur();
  else byId("typed").focus();
}

function firstOpen(from) {
  const found = steps.findIndex((step, n) => n >= from && isOpen(step));
  return found < 0 ? steps.length : found;
}

async function leave(answers, destination, clicked) {
  if (busy) return;
  busy = true;
  byId("note").blur();
  if (!visible) showError("");
  if (!steps[at] || (await save(steps[at].clip, answers))) await show(destination(), clicked);
  busy = false;
}

function answer(choice, clicked) {
  if (visible && choice.trim()) leave({ [steps[at].task]: choice }, () => firstOpen(at + 1), clicked);
}

function skip() {
  if (busy) return;
  skipped.add(steps[at].clip.id);
  sessionStorage.setItem(title, JSON.stringify([...skipped]));
  leave({}, () => at + 1);
}

function mark(ending) {
  marks[Number(ending)] = Number(player.now(ending).toFixed(3));
  byId("typed").value = `${marks[0] ?? ""} to ${marks[1] ?? ""}`;
}

function fillList() {
  const entries = clips.map((clip, number) => {
    const state = isDone(clip) ? "done" : skipped.has(clip.id) ? "skipped" : "to do";
    const words = [state, ...(clip.draft ?? clip.note ? ["noted"] : [])];
    if (byId("only").value && !words.includes(byId("only").value)) return null;
    const onclick = () => {
      byId("list").close();
      leave({}, () => steps.findIndex((step) => step.clip === clip), true);
    };
    return element("button", { className: state, onclick, ariaCurrent: String(steps[at]?.clip === clip) }, `${number + 1}: ${words.join(", ")}`);
  });
  byId("clips").replaceChildren(...entries.filter(Boolean));
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (byId("list").open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("note") || event.target === byId("typed")) {
    if (key === "escape" || (key === "enter" && event.target === byId("note"))) event.target.blur();
    return;
  }
  // A button that was reached with Tab keeps Enter and the space bar.
  if (event.target.matches("button") && ["enter", " "].includes(key)) return;
  const button = key === "/" ? byId("note") : byId(BUTTONS[key]);
  if (!answerKeys.has(key) && (!button || button.closest("[hidden]"))) return;
  event.preventDefault();
  // A held key must not answer for clips that nobody has seen.
  if (event.repeat && !REPEATABLE.includes(key)) return;
  if (answerKeys.has(key)) answer(answerKeys.get(key));
  else if (key === "/") button.focus();
  else button.click();
});
addEventListener("pointerup", (event) => setTimeout(() => event.target.closest?.("button, #seek")?.blur()));
addEventListener("pagehide", () => steps[at] && save(steps[at].clip, {}));

byId("note").oninput = () => {
  const { clip } = steps[at];
  clip.draft = byId("note").value;
  clearTimeout(noteTimer);
  noteTimer = setTimeout(() => save(clip, {}), NOTE_PAUSE_MS);
};
byId("note").onblur = () => steps[at] && save(steps[at].clip, {});
byId("typing").onsubmit = (event) => {
  event.preventDefault();
  answer(byId("typed").value, true);
};
byId("from").onclick = () => mark(false);
byId("to").onclick = () => mark(true);
byId("back").onclick = () => leave({}, () => at - 1);
byId("skip").onclick = skip;
byId("enlarge").onclick = () => document.body.classList.toggle("enlarged");
byId("only").oninput = fillList;
byId("listing").onclick = () => {
  fillList();
  byId("list").showModal();
};
document.title = byId("title").textContent = title;
await show(firstOpen(0));
