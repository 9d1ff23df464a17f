// The control with which the author gives the answer. It is the one that a grader will use.
import { createControl, keyButton, needsFrame } from "../controls.js";
import { byId } from "../dom.js";
import { loopOver, now } from "../player.js";
import { currentFrame, showsClips, stage } from "./stage.js";
import { change, clearAnswers, isAboutTime, onChange, setAnswer, shownQuestion, typeOf, work } from "./work.js";

const HINTS = {
  point: "Drag a box over all that counts as right. Hold Shift to add a box.",
  span: "Mark its first and last frame.",
};
let control = null;
let built = {};

// The grading page gives options letters too, but here letters have other jobs.
function giveKeys(choices) {
  const areDigits = choices.every((choice) => /^\d$/.test(choice));
  if (!choices.length) for (const [key, button] of control.keys) button.dataset.key = key;
  choices.forEach((choice, n) => {
    const key = areDigits ? choice : "1234567890"[n] ?? "";
    control.parts[n].dataset.key = key;
    Object.assign(control.parts[n].querySelector("kbd"), { textContent: key, hidden: !key });
  });
}

function frameButton() {
  const button = keyButton("m", "Draw on the frame that is playing", {
    onclick() {
      work.question.at = currentFrame();
      clearAnswers();
      change();
    },
  });
  button.dataset.key = "m";
  return button;
}

function read() {
  if (!control?.value || work.isLocked) return;
  const typed = control.value();
  const answer = work.question.answer_type === "span" ? typed.replace(/^\s*([\d.]+) to ([\d.]+)\s*$/, "[$1, $2]") : typed;
  if (answer === built.answer) return;
  built.answer = answer;
  setAnswer(answer);
}

onChange(() => {
  const question = shownQuestion();
  const { answer, answer_type: type } = question;
  const { widget } = typeOf(question);
  const choices = type === "yes_no" ? ["yes", "no"] : question.options;
  const overlay = showsClips() ? stage.overlay : null;
  const key = JSON.stringify([type, choices, work.onTwin, work.opened]);
  if (key !== built.key || answer !== built.answer || overlay !== built.overlay) {
    const hadFocus = byId("control").contains(document.activeElement);
    built = { key, answer, overlay };
    loopOver(null);
    control = createControl({ widget, type, choices }, { given: answer, now, loopOver, overlay, choose: setAnswer });
    giveKeys(choices);
    byId("control").replaceChildren(...(needsFrame({ widget }) ? [frameButton()] : []), ...control.parts);
    if (hadFocus) focusAnswer();
  }
  // These buttons read the player, so they wait until it shows this question's clip.
  if (isAboutTime(question) || needsFrame({ widget })) {
    const isReadable = showsClips() && (isAboutTime(question) || work.active === question.clips.length - 1);
    for (const button of byId("control").querySelectorAll("button")) button.disabled = !isReadable;
  }
  if (overlay) overlay.style.pointerEvents = work.isLocked ? "none" : "";
  const hint = HINTS[type] ?? control.hint;
  byId("answer-title").textContent = `${work.onTwin ? "The twin's answer" : "Answer"}${hint && !work.isLocked ? `. ${hint}` : ""}`;
});

export const focusAnswer = () => (control.focus ?? byId("answering")).focus();

// These reach the parent after the control has dealt with them.
for (const event of ["click", "input"]) byId("control").addEventListener(event, read);
byId("screen").addEventListener("pointerup", read);
byId("answering").onfocus = ({ relatedTarget }) => byId("control").contains(relatedTarget) || control.focus?.focus();
