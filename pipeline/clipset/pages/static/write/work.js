// The question that is being written. The browser keeps a copy, so a reload loses nothing.
import { needsFrame } from "../controls.js";
import { rowOf, session } from "./server.js";
import { boundsOf, clamp, lastFrame, loadVideo } from "./videos.js";

const STORED = `clipset write ${session.title} ${session.author}`;
const BLANK = {
  question: "", answer_type: "choice", options: [], answer: "", alternatives: [], at: null,
  tolerance: "", pair: "", group: "", split: "", note: "", tags: {},
};
const listeners = [];

// question  as the server takes it
// handle    the saved row that it replaces, if any
// item      the entry of the review queue that it came from, if any
// isLocked  whether it is only shown, for a verdict
// twin      {edit, answer}, or null. With `onTwin`, the twin is what is shown and answered
// active    the place of the clip that the timeline shows
// opened    the question as it was opened, to tell whether it has changed
// grades    how many graders have answered it
// isCut     whether the author has moved the clip's ends
export const work = {};

export const onChange = (listener) => listeners.push(listener);

export function change(fields = {}) {
  Object.assign(work, fields);
  const { question } = work;
  const last = question.clips.at(-1);
  if (!work.isLocked) {
    const at = needsFrame(typeOf(question)) ? clamp(question.at ?? lastFrame(last), last.start, lastFrame(last)) : null;
    // A place belongs to the frame that it was drawn on.
    if (question.at !== null && at !== question.at) clearAnswers();
    question.at = at;
  }
  if (hasUnsavedWork()) localStorage.setItem(STORED, JSON.stringify(work));
  else localStorage.removeItem(STORED);
  for (const listener of listeners) listener();
}

export async function begin(question, fields = {}) {
  await Promise.all(question.clips.map((clip) => loadVideo(clip.video)));
  const whole = structuredClone({ ...BLANK, ...question });
  change({
    question: whole, opened: JSON.stringify(whole), handle: null, item: null, isLocked: false,
    twin: null, onTwin: false, active: 0, mends: false, keepOrder: false, grades: 0, isCut: false, ...fields,
  });
}

// Questions on their way to the server, and those that it refused. They outlive the tab.
export const unsent = {
  all: () => JSON.parse(localStorage.getItem(`${STORED} unsent`)) ?? [],
  add: (one) => localStorage.setItem(`${STORED} unsent`, JSON.stringify([...unsent.all(), one])),
  remove: ({ sentAt }) => localStorage.setItem(`${STORED} unsent`, JSON.stringify(unsent.all().filter((one) => one.sentAt !== sentAt))),
};

// Whether the edit makes it another question, to which the grades were not given.
export function dropsGrades() {
  if (!work.grades || !work.handle) return false;
  const identity = ({ question, options, clips, at, answer_type: type }) => JSON.stringify([work.mends || question, options.toSorted(), clips, at, type]);
  return identity(ownQuestion()) !== identity(JSON.parse(work.opened));
}

// True if there was unsaved work.
export async function restore(stored = JSON.parse(localStorage.getItem(STORED))) {
  if (!stored?.question.clips.every((clip) => session.videos.some(({ id }) => id === clip.video))) return false;
  const isGone = !rowOf(stored.handle);
  await begin(stored.question, { ...stored, ...(isGone && { handle: null, item: null }) });
  return true;
}

export function hasUnsavedWork() {
  const { question, handle, twin, opened, isLocked } = work;
  if (!question || isLocked) return false;
  return handle ? Boolean(twin) || JSON.stringify(question) !== opened : Boolean(question.question.trim() || question.options.length || question.answer);
}

export const typeOf = (question) => session.types.find(({ name }) => name === question.answer_type) ?? { widget: "text" };
export const hasOptions = (question) => ["choice", "order", "several"].includes(question.answer_type);
export const isAboutTime = (question) => ["span", "moment"].includes(question.answer_type);

// The question without the fields that another type left behind.
export function ownQuestion() {
  const { question } = work;
  return {
    ...question,
    options: hasOptions(question) ? question.options : [],
    alternatives: question.answer_type === "text" ? question.alternatives : [],
    tolerance: question.answer_type === "moment" ? question.tolerance : "",
  };
}

export function shownQuestion() {
  const question = ownQuestion();
  if (!work.onTwin) return question;
  const [first, ...others] = question.clips;
  return { ...question, clips: [{ ...first, edit: work.twin.edit }, ...others], answer: work.twin.answer, alternatives: [] };
}

export const activeClip = () => shownQuestion().clips[work.active];

export function setAnswer(answer) {
  (work.onTwin ? work.twin : work.question).answer = answer;
  change();
}

// `revise` is given each answer, and the edit of the first clip that it is about.
export function reviseAnswers(revise) {
  work.question.answer = revise(work.question.answer, work.question.clips[0].edit);
  if (work.twin) work.twin.answer = revise(work.twin.answer, work.twin.edit);
}

export function clearAnswers() {
  reviseAnswers(() => "");
  work.question.alternatives = [];
}

// An answer belongs to its footage, so other footage starts without one.
export function replaceClip(clip) {
  work.question.clips[work.active] = clip;
  clearAnswers();
  change({ isCut: false });
}

// Times in an answer count from the clip's first frame, so they move to stay on their event.
export function trimClip(start, end) {
  const clip = work.question.clips[work.active];
  const [before, after] = [boundsOf(clip), boundsOf({ ...clip, start, end })];
  const isElsewhere = after[0] >= before[1] || after[1] <= before[0];
  if (isElsewhere) clearAnswers();
  else if (work.active === 0 && isAboutTime(work.question)) {
    reviseAnswers((answer, edit) => {
      const shift = edit === "reverse" ? after[1] - before[1] : before[0] - after[0];
      return answer.replace(/-?\d*\.?\d+/g, (time) => Number((Number(time) + shift).toFixed(3)));
    });
  }
  Object.assign(clip, { start, end });
  change({ isCut: true });
}

// An answer follows an option whose text is being mended, and is dropped with one that is removed.
export function setOptions(options) {
  const old = work.question.options;
  const differing = old.filter((option, n) => option !== options[n]);
  const isMended = old.length === options.length && differing.length === 1;
  const renamed = (option) => (isMended && option === differing[0] ? options[old.indexOf(option)] : option);
  reviseAnswers((answer) => {
    if (!answer) return "";
    const type = work.question.answer_type;
    const picked = (type === "choice" ? [answer] : JSON.parse(answer)).map(renamed);
    if (!picked.every((option) => options.includes(option)) || (type === "order" && picked.length < options.length)) return "";
    return type === "choice" ? picked[0] : JSON.stringify(picked);
  });
  work.question.options = options;
  change();
}
