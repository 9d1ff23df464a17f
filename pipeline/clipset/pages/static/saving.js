// Saving a grader's work. Saves go one at a time. A flag or a note waits in the browser until it is saved.
import { byId } from "./dom.js";
import { session, store, untilServing } from "./server.js";

const STOPPED = "The server does not answer. Start it again, and carry on here.";
const STORED = `clipset unsaved ${session.title}`;
let lastSave = Promise.resolve();
let waiting = null;
// By clip: {notes, flags} as they were typed. `clip.notes` and `clip.flags` hold what is saved.
const drafts = {};

export function showError(text) {
  Object.assign(byId("error"), { hidden: !text, textContent: text });
}

export const noteOf = (clip, task) => drafts[clip.id]?.notes[task] ?? clip.notes[task] ?? "";
export const flagsOf = (clip) => ({ ...clip.flags, ...drafts[clip.id]?.flags });

// `kind` is "notes" or "flags".
export function draft(clip, kind, texts) {
  Object.assign((drafts[clip.id] ??= { notes: {}, flags: {} })[kind], texts);
}

const unsaved = (clip, kind) => Object.fromEntries(Object.entries(drafts[clip.id]?.[kind] ?? {}).filter(([task, text]) => text !== (clip[kind][task] ?? "")));
const unsavedClips = () => session.clips.filter((clip) => drafts[clip.id] && Object.keys({ ...unsaved(clip, "notes"), ...unsaved(clip, "flags") }).length);

// Returns once the server answers, and saves what has waited for it.
export function whenServing() {
  return (waiting ??= untilServing(() => byId("error").textContent.includes(STOPPED) || showError(STOPPED)).then(() => {
    waiting = null;
    if (!byId("error").textContent.startsWith("Not saved")) showError("");
    for (const clip of unsavedClips()) save(clip, {});
  }));
}

// True once it is saved.
export function save(clip, answers) {
  return (lastSave = lastSave.then(() => send(clip, answers)));
}

// Only what this tab has changed is sent, so it cannot undo what another tab has saved.
async function send(clip, answers) {
  const [notes, flags] = [unsaved(clip, "notes"), unsaved(clip, "flags")];
  if (!Object.keys({ ...answers, ...flags, ...notes }).length) return true;
  const seen = Object.fromEntries(Object.keys(notes).map((task) => [task, clip.notes[task] ?? ""]));
  const reply = await store(clip, { clip_id: clip.id, answers, flags, notes, notes_seen: seen }).catch(() => ({ error: STOPPED }));
  showError(reply.error ? `Not saved. ${reply.error}` : "");
  if (reply.error === STOPPED) {
    const kept = unsavedClips().map((each) => [each.id, unsaved(each, "notes"), unsaved(each, "flags")]);
    localStorage.setItem(STORED, JSON.stringify(kept));
    whenServing();
  }
  if (reply.error) return false;
  Object.assign(clip.answers, answers);
  Object.assign(clip.flags, flags);
  Object.assign(clip.notes, notes);
  for (const [task, unseen] of Object.entries(reply.unseen_notes ?? {})) {
    for (const texts of [clip.notes, drafts[clip.id].notes]) texts[task] = `${unseen} ${texts[task]}`;
    dispatchEvent(new Event("notesmerged"));
  }
  if (!session.details && !unsavedClips().length) localStorage.removeItem(STORED);
  return true;
}

// What a tab could not save before it was closed.
for (const [id, notes, flags] of (!session.details && JSON.parse(localStorage.getItem(STORED))) || []) {
  const clip = session.clips.find((each) => each.id === id);
  if (!clip) continue;
  draft(clip, "notes", notes);
  draft(clip, "flags", flags);
  save(clip, {});
}
