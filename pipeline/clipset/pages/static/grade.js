import { createControl, keyButton, needsFrame } from "./controls.js";
import { byId, element } from "./dom.js";
import { WHOLE_CLIP, askForFlag, isFlagged, showFlags } from "./flagging.js";
import { keyName, pressKey, takesTyping } from "./keys.js";
import * as player from "./player.js";
import { draft, flagsOf, noteOf, save, showError } from "./saving.js";
import { FINISHED, MISSING, session } from "./server.js";
import { keepOnly, preload, viewsOf } from "./views.js";

const UNCLEAR = "unclear";
const SETTLE_MS = 400;
const NOTE_PAUSE_MS = 400;
const { title, tasks, clips } = session;

// A step is one question about one clip. One past the last step is the closing screen.
const steps = clips.flatMap((clip, number) => clip.tasks.map((task) => ({ clip, number, task })));
const clipsOf = (step) => (step ? [step.clip, ...tasks[step.task].others] : []);
// Where a question names its clips "Clip 1" and "Clip 2", a place in the queue needs another word.
const NOUN = steps.some((step) => clipsOf(step).length > 1) ? "Item" : "Clip";
const isOpen = ({ clip, task }) => !Object.hasOwn(clip.answers, task) && !isFlagged({ clip, task });
const isDone = (clip) => clip.tasks.every((task) => !isOpen({ clip, task }));
const skipped = new Set(JSON.parse(sessionStorage.getItem(title) ?? "[]"));
let at = 0;
let busy = true;
let visible = false;
let control = null;
let noteTimer;
let settleTimer;
let pressedOutside = null;
const isSettling = () => byId("asking").matches(".settling");

// The question changes only with the pictures, so no answer is to a clip that is not on screen.
async function show(position, settles = false) {
  const step = steps[position];
  const task = step && tasks[step.task];
  const views = step ? await viewsOf(clipsOf(step)) : null;
  [at, visible] = [position, Boolean(views)];
  const overlay = player.display(views ?? [], visible && needsFrame(task));
  const next = steps.find((later, n) => n > at && isOpen(later) && (later.clip !== step.clip || clipsOf(later).length > 1));
  keepOnly(clipsOf(step), clipsOf(next));
  preload(clipsOf(next));
  if (step && !views) showError(MISSING);

  const graded = clips.filter(isDone).length;
  Object.assign(byId("progress"), { max: clips.length, value: graded });
  byId("count").textContent = `${graded} of ${clips.length} graded`;
  byId("back").disabled = at === 0;
  byId("skip").disabled = byId("enlarge").disabled = byId("noting").hidden = !step;
  const part = step?.clip.tasks.length > 1 ? `, question ${step.clip.tasks.indexOf(step.task) + 1} of ${step.clip.tasks.length}` : "";
  const closing = graded === clips.length ? FINISHED : "Some clips were skipped. Open Clips to return to them.";
  byId("step").textContent = step ? `${NOUN} ${step.number + 1}${part}` : "";
  byId("question").textContent = task?.question ?? closing;
  byId("rules").textContent = task?.rules ?? "";
  showNote();
  showFlags(step);
  byId("notes").replaceChildren(...remarksOn(step, views?.[0].remarks ?? {}).map((text) => element("li", {}, text)));
  showAnswers(step, task, overlay);
  if (settles) settle();
  busy = false;
}

function showNote() {
  byId("note").value = steps[at] ? noteOf(steps[at].clip, steps[at].task) : "";
}

// An adjudicator reads the graders' remarks. A grader's sheet may hold a note on the whole clip.
function remarksOn(step, remarks) {
  const onClip = [...(remarks[WHOLE_CLIP] ?? []), step?.clip.notes[WHOLE_CLIP]].filter(Boolean);
  const isKept = step && isOpen(step) && (step.clip.kept[step.task] || step.clip.kept[WHOLE_CLIP]);
  return [...(isKept ? ["The owner has read your flag, and keeps this. Answer it, or choose unclear."] : []), ...(remarks[step?.task] ?? []), ...onClip.map((text) => `The whole clip: ${text}`)];
}

async function flag(flags) {
  const step = steps[at];
  if (Object.values(flags).some(Boolean)) byId("note").focus();
  draft(step.clip, "flags", flags);
  await save(step.clip, {});
  showFlags(steps[at]);
}

function showAnswers(step, task, overlay) {
  const given = step?.unsent || (step?.clip.answers[step.task] ?? "");
  // The second half of a double click has the `detail` 2. Hammering a key only prolongs the wait.
  const choose = (label, event) => (isSettling() ? settle() : event.detail < 2 && answer(label));
  const isUnclear = given === UNCLEAR;
  // Where "unclear" is a choice, its usual button and key stand for it.
  const offered = task?.widget === "choice" ? { ...task, choices: task.choices.filter((choice) => choice !== UNCLEAR) } : task;
  player.loopOver(null);
  control = task && createControl(offered, { given: isUnclear ? "" : given, now: player.now, loopOver: player.loopOver, overlay, choose });
  const unclear = keyButton("u", UNCLEAR, { ariaPressed: String(isUnclear), onclick: (event) => choose(UNCLEAR, event) });
  control?.keys.set("u", unclear);
  for (const [key, button] of control?.keys ?? []) button.dataset.key = `${button.dataset.key ?? ""} ${key}`.trim();
  const buttons = control ? [...(control.value ? [] : control.parts), unclear] : [];
  byId("choices").replaceChildren(...buttons);
  byId("control").replaceChildren(...(control?.value ? control.parts : []));
  byId("typing").hidden = !control?.value;
  byId("hint").textContent = control?.hint ?? "";
  control?.focus?.focus();

  for (const button of buttons) button.disabled = !visible;
}

// For a moment after an answer, no single press answers: nobody has seen the new question yet.
function settle() {
  byId("asking").classList.add("settling");
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => byId("asking").classList.remove("settling"), SETTLE_MS);
}

function firstOpen(from) {
  const found = steps.findIndex((step, n) => n >= from && isOpen(step));
  return found < 0 ? steps.length : found;
}

async function leave(answers, destination, settles) {
  if (busy) return;
  busy = true;
  byId("note").blur();
  showError("");
  // What is drawn or typed, and not sent, is there again when the grader comes back.
  if (steps[at]) steps[at].unsent = Object.keys(answers).length ? "" : control?.value?.();
  if (!steps[at] || (await save(steps[at].clip, answers))) await show(destination(), settles);
  busy = false;
}

function answer(choice) {
  if (visible && choice.trim()) leave({ [steps[at].task]: choice }, () => firstOpen(at + 1), true);
}

function skip() {
  if (busy) return;
  skipped.add(steps[at].clip.id);
  sessionStorage.setItem(title, JSON.stringify([...skipped]));
  leave({}, () => at + 1);
}

function fillList() {
  const entries = clips.map((clip, number) => {
    const state = isDone(clip) ? "done" : skipped.has(clip.id) ? "skipped" : "to do";
    const isNoted = [WHOLE_CLIP, ...clip.tasks].some((task) => noteOf(clip, task));
    const words = [state, Object.values(flagsOf(clip)).some(Boolean) && "flagged", isNoted && "noted"].filter(Boolean);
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
  const [{ target }, key] = [event, keyName(event)];
  if (document.querySelector("dialog[open]")) return;
  if (!takesTyping(target)) {
    pressedOutside = key;
    // Beside a drawing or a mark, Backspace is meant to delete, and not to leave.
    if (key === "backspace" && control?.value?.()) return event.preventDefault();
    return pressKey(key, event);
  }
  // A key that brought the cursor here, and is held or tapped twice, types nothing.
  if (key && key === pressedOutside && (event.repeat || isSettling())) return event.preventDefault();
  pressedOutside = null;
  if (key === "escape" || (key === "enter" && target === byId("note"))) target.blur();
});
addEventListener("pointerup", (event) => setTimeout(() => event.target.closest?.("button, #seek")?.blur()));
addEventListener("notesmerged", showNote);
addEventListener("pagehide", () => steps[at] && save(steps[at].clip, {}));

byId("note").oninput = () => {
  const { clip, task } = steps[at];
  draft(clip, "notes", { [task]: byId("note").value });
  clearTimeout(noteTimer);
  noteTimer = setTimeout(() => save(clip, {}), NOTE_PAUSE_MS);
};
byId("note").onblur = () => steps[at] && save(steps[at].clip, {});
byId("typing").onsubmit = (event) => {
  event.preventDefault();
  if (control.value()) answer(control.value());
  else if (control.hint) showError(`Not saved. ${control.hint}`);
};
byId("back").onclick = () => leave({}, () => at - 1);
byId("skip").onclick = skip;
byId("flag").onclick = () => busy || askForFlag(steps[at], flag);
byId("enlarge").onclick = () => document.body.classList.toggle("enlarged");
byId("only").oninput = fillList;
byId("listing").onclick = () => {
  fillList();
  byId("list").showModal();
};
document.title = byId("title").textContent = title;
await show(firstOpen(0));
