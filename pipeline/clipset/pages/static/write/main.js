// What the author does with whole questions: go through clips, save, open, copy, delete and review.
import { byId, element } from "../dom.js";
import { checkTags, readTag } from "./form.js";
import "./keys.js";
import { drawOverview, listedRows, plural } from "./overview.js";
import { ask, Refusal, rowOf, server, session, showError, update } from "./server.js";
import { chooseVideo, firstClipOf } from "./shown.js";
import { showClips, showFootage, showsClips, stage } from "./stage.js";
import "./timeline.js";
import { loadVideo } from "./videos.js";
import { activeClip, begin, change, dropsGrades, hasUnsavedWork, onChange, ownQuestion, replaceClip, restore, unsent, work } from "./work.js";

// A longer found clip is slow to cut, and is there to be looked through.
const LONGEST_FOUND_SECONDS = 120;
const { found } = session;
let foundAt = 0;
let reviewAt = 0;
let isBusy = false;
let saving = Promise.resolve();
let savesUnderWay = 0;
let lastKind = { answer_type: "choice", tags: {}, tolerance: "" };

const say = (words) => (byId("status").textContent = words);
const mayLeave = () => !hasUnsavedWork() || confirm("This question is not saved. Discard what you changed?");

// One action runs at a time, and the second half of a double click is none.
const action = (job, failure = "") => async (event) => {
  if (isBusy || event?.detail > 1) return;
  isBusy = true;
  showError("");
  try {
    await job(event);
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(`${failure} ${error.message}`.trim()) : error;
  } finally {
    isBusy = false;
  }
};

// The next question is likely to be of the kind that was written last, and not of one that was only opened.
function beginNew(clips = ownQuestion().clips.slice(0, 1)) {
  if (work.question && !work.handle && !work.item) {
    const { answer_type, tags, tolerance } = work.question;
    lastKind = { answer_type, tags, tolerance };
  }
  return begin({ clips, ...lastKind });
}

async function goToFound(place) {
  const { video, start, end, edit, start_sec: from, end_sec: to } = found[place];
  const isLong = to - from > LONGEST_FOUND_SECONDS;
  await loadVideo(video);
  const clip = isLong ? await firstClipOf(video, start) : { video, start, end, edit };
  foundAt = place;
  if (!work.question || work.handle) await beginNew([clip]);
  else replaceClip(clip);
  if (isLong) showFootage(start);
  else showClips();
}

async function open(key, fields) {
  const { question, grades } = await ask(`questions/${key}`);
  await begin(question, { ...fields, grades });
  showClips();
}

async function goToItem(place) {
  if (!session.review.length) {
    say("Nothing is left to review.");
    return beginNew();
  }
  reviewAt = Math.min(place, session.review.length - 1);
  const item = session.review[reviewAt];
  const fields = { item, handle: item.handle, isLocked: true };
  // An item that cannot be shown can still be passed or rejected.
  await open(item.key, fields).catch(async (error) => {
    await begin({ clips: work.question.clips, question: item.question }, { ...fields, item: { ...item, isBroken: true } });
    throw error;
  });
}

async function save() {
  const { handle, twin, item, mends, keepOrder } = work;
  const question = ownQuestion();
  checkTags();
  if (!question.question.trim()) throw new Refusal("Write the question first.");
  const lacking = !question.answer ? "The question" : twin && !twin.answer && "The twin";
  if (lacking && !confirm(`${lacking} has no answer. Save it, to be graded later?`)) return;
  if (dropsGrades() && !confirm(`This makes it another question, so its ${plural(work.grades, "grade")} will not count. Save it?`)) return;
  document.activeElement.blur();
  const sent = structuredClone({ ...work, sentAt: Date.now() });
  unsent.add(sent);
  savesUnderWay += 1;
  say("Saving…");
  // The next question begins at once, so that every key typed from here on is its own.
  await beginNew();
  saving = saving.then(() => update("save", { question, handle, mends, keep_order: keepOrder, ...(twin && { twin }) })).then(
    async () => {
      unsent.remove(sent);
      say(savesUnderWay > 1 ? "Saving…" : `Saved${twin ? " with its twin" : ""}: ${question.question}`);
      if (item && isUntouched()) await goToItem(reviewAt);
    },
    async (error) => {
      say("Not saved.");
      if (isUntouched()) await reopen(sent);
      showError(`Not saved. ${error.message}`);
    },
  ).catch((error) => showError(error.message)).finally(() => {
    savesUnderWay -= 1;
    draw();
  });
}

const isUntouched = () => !hasUnsavedWork() && !work.isCut && !work.handle && !work.item;

async function reopen(sent) {
  await restore(sent);
  unsent.remove(sent);
  draw();
}

async function judge(verdict) {
  const { key, question, isBroken } = work.item;
  if (verdict === "accept" && isBroken) return;
  if (verdict === "accept" && !stage.isFootage && !showsClips()) return say("Wait for the clip, and then accept.");
  await update("review", { key, verdict });
  say(`${verdict === "accept" ? "Accepted" : "Rejected"}: ${question}`);
  await goToItem(reviewAt);
}

function step(by) {
  if (work.item) return mayLeave() && goToItem(reviewAt + by);
  const wouldLose = !work.handle && (work.question.answer || work.twin?.answer || work.isCut);
  const isSure = work.handle ? mayLeave() : !wouldLose || confirm("The answer and the clip's ends are not saved. Discard them?");
  return isSure && goToFound(foundAt + by);
}

function stepRows(by) {
  const rows = listedRows();
  const { handle } = rows[rows.findIndex((row) => row.handle === work.handle) + by] ?? {};
  return handle && mayLeave() && open(handle, { handle });
}

const ACTIONS = {
  back: () => step(-1),
  next: () => step(1),
  "previous-row": () => stepRows(-1),
  "next-row": () => stepRows(1),
  rows({ target }) {
    const handle = target.closest("button")?.value;
    return handle && mayLeave() && open(handle, { handle });
  },
  choosing: () => chooseVideo(async (clip) => {
    if (work.handle && !hasUnsavedWork() && work.question.clips.length === 1) await beginNew([clip]);
    else replaceClip(clip);
    showFootage(0);
  }),
  new: () => mayLeave() && beginNew(),
  async copy() {
    const last = listedRows()[0]?.handle;
    if (!work.handle && !(last && mayLeave())) return;
    const question = work.handle ? ownQuestion() : (await ask(`questions/${last}`)).question;
    // With no question open, the newest one is asked again about the clip on screen.
    await begin({ ...question, pair: "", ...(!work.handle && { clips: work.question.clips, answer: "", alternatives: [], at: null }) });
    say("This is a copy. It is not saved yet.");
  },
  async delete() {
    const { question } = JSON.parse(work.opened);
    const before = session.rows.length;
    await update("delete", { handle: work.handle });
    say(`Deleted${before - session.rows.length > 1 ? " with its twin" : ""}: ${question}`);
    await beginNew();
  },
  undo: () => turnHistory("undo", "Taken back"),
  redo: () => turnHistory("redo", "Brought back"),
  unsent: () => mayLeave() && reopen(unsent.all()[0]),
  async "tag-listed"() {
    const typed = prompt('Give these questions a tag, such as "skill: counting".');
    if (!typed) return;
    const [[name, value], handles] = [readTag(typed), listedRows().map(({ handle }) => handle)];
    await update("tag", { handles, name, value });
    say(`Tagged ${plural(handles.length, "question")}.`);
    await dropStaleHandle();
  },
  async reviewing() {
    if (!mayLeave()) return;
    if (work.item) return beginNew();
    await update("state");
    await goToItem(0);
  },
  accept: () => judge("accept"),
  reject: () => judge("reject"),
  amend() {
    change({ isLocked: false });
    byId("wording").focus();
  },
};

async function turnHistory(route, verb) {
  const words = session[route];
  if (!words) return;
  await update(route, {});
  say(`${verb}: ${words}`);
  if (work.isLocked) await goToItem(reviewAt);
  else await dropStaleHandle();
}

// The open question's row has changed. Unsaved work stays on screen, as a new question.
async function dropStaleHandle() {
  if (!work.handle || rowOf(work.handle)) return;
  if (hasUnsavedWork()) change({ handle: null, item: null });
  else await beginNew();
}

function draw() {
  if (!work.question) return;
  const { item, handle, isLocked } = work;
  const row = rowOf(handle);
  const [place, count] = item ? [reviewAt, session.review.length] : [foundAt, found.length];
  const isOnFound = ["video", "start", "end"].every((field) => found[foundAt]?.[field] === activeClip()[field]);
  byId("place").textContent = item ? `Review ${place + 1} of ${count}` : isOnFound ? `Found clip ${place + 1} of ${count}` : "";
  byId("back").disabled = place <= 0;
  byId("next").disabled = place >= count - 1;
  const origin = row?.made_by ? `, ${row.made_how} by ${row.made_by}` : "";
  byId("heading").textContent = item ? `To review: ${item.kind}${origin}`
    : !handle ? "New question" : hasUnsavedWork() ? "Changed, and not saved yet" : session.rejected.includes(row) ? `Rejected${origin}. Save it to bring it back` : `Saved question${origin}`;
  byId("reasons").replaceChildren(...(item?.reasons ?? []).map((reason) => element("li", {}, reason)));
  [byId("verdicts").hidden, byId("actions").hidden] = [!isLocked, isLocked];
  byId("accept").disabled = Boolean(item?.isBroken);
  byId("amend").disabled = !item?.editable || Boolean(item.isBroken);
  byId("delete").disabled = !handle || Boolean(item);
  byId("copy").disabled = !session.rows.length;
  Object.assign(byId("undo"), { disabled: !session.undo, title: session.undo ?? "" });
  Object.assign(byId("redo"), { hidden: !session.redo, title: session.redo ?? "" });
  const refused = unsent.all().length - savesUnderWay;
  Object.assign(byId("unsent"), { hidden: refused <= 0, textContent: `Open ${plural(refused, "unsaved question")}` });
  byId("reviewing").lastChild.textContent = item ? "Stop reviewing" : `Review ${session.review.length}`;
}

// What reads or changes the saved questions waits for the saves that are under way.
const AT_ONCE = ["back", "next", "choosing", "new"];
for (const [id, job] of Object.entries(ACTIONS)) {
  byId(id).onclick = action(AT_ONCE.includes(id) ? job : (event) => saving.then(() => job(event)));
}
byId("save").onclick = action(save, "Not saved.");
onChange(draw);
server.addEventListener("state", draw);
// Drafts and flags arrive from other commands.
addEventListener("focus", () => isBusy || savesUnderWay || update("state"));
document.title = byId("title").textContent = session.title;
drawOverview();

// Start at the first found clip that has no question yet.
const isAsked = ({ video, start_sec: start }) =>
  session.rows.some(({ clips }) => clips.some((clip) => clip.video === video && Math.abs(Number(clip.start) - start) < 0.05));
foundAt = Math.max(0, found.findIndex((clip) => !isAsked(clip)));
if (await restore()) say("This question was not saved yet.");
else if (found.length) await goToFound(foundAt);
else await beginNew([await firstClipOf(session.videos[0].id)]);
