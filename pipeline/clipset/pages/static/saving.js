// Talking to the server. Saves go one at a time, and outlast a restart of the same assignment.
import { byId } from "./dom.js";

const STOPPED = "The server does not answer. Start it again, and carry on here.";
const RETRY_MS = 1000;
const readSession = async () => (await fetch("/api/session")).json();
export const session = await readSession();
let lastSave = Promise.resolve();

export function showError(text) {
  Object.assign(byId("error"), { hidden: !text, textContent: text });
}

// Returns once the server answers. Until then the page says that it has stopped.
export async function untilServing() {
  while (!(await fetch("/", { method: "HEAD", cache: "no-store" }).catch(() => null))) {
    showError(STOPPED);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  showError("");
}

// What is typed in a question's note, saved or not. `clip.notes` holds what the server has.
export const noteOf = (clip, task) => clip.drafts?.[task] ?? clip.notes[task] ?? "";

// True once the server has it on disk.
export function save(clip, answers, flags = {}) {
  return (lastSave = lastSave.then(() => send(clip, answers, flags)));
}

async function post(body) {
  return fetch("/api/grades", {
    method: "POST",
    keepalive: true,
    headers: { "Content-Type": "application/json", "X-Page-Token": session.token },
    body: JSON.stringify(body),
  });
}

// Only what this tab has changed is sent, so it cannot undo what another tab has saved.
async function send(clip, answers, flags) {
  const changed = Object.entries(clip.drafts ?? {}).filter(([task, text]) => text !== (clip.notes[task] ?? ""));
  const notes = Object.fromEntries(changed);
  if (!Object.keys({ ...answers, ...flags, ...notes }).length) return true;
  const seen = Object.fromEntries(changed.map(([task]) => [task, clip.notes[task] ?? ""]));
  const body = { clip_id: clip.id, answers, flags, notes, notes_seen: seen };
  let reply;
  try {
    let response = await post(body);
    if (response.status === 403) {
      const { token, title, tasks } = await readSession();
      if (title === session.title && clip.tasks.every((task) => JSON.stringify(tasks[task]) === JSON.stringify(session.tasks[task]))) {
        session.token = token;
        response = await post(body);
      }
    }
    reply = await response.json();
  } catch {
    reply = { error: STOPPED };
  }
  showError(reply.error ? `Not saved. ${reply.error}` : "");
  if (reply.error) return false;
  Object.assign(clip.answers, answers);
  Object.assign(clip.flags, flags);
  Object.assign(clip.notes, notes);
  for (const [task, unseen] of Object.entries(reply.unseen_notes ?? {})) {
    for (const texts of [clip.notes, clip.drafts]) texts[task] = `${unseen} ${texts[task]}`;
    dispatchEvent(new Event("notesmerged"));
  }
  return true;
}
