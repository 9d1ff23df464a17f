// Talking to the server. Saves go one at a time, and outlast a restart of the same assignment.
import { byId } from "./dom.js";

const readSession = async () => (await fetch("/api/session")).json();
export const session = await readSession();
let lastSave = Promise.resolve();

export function showError(text) {
  Object.assign(byId("error"), { hidden: !text, textContent: text });
}

// True once the server has it on disk.
export function save(clip, answers) {
  return (lastSave = lastSave.then(() => send(clip, answers)));
}

async function post(clip, answers, note) {
  return fetch("/api/grades", {
    method: "POST",
    keepalive: true,
    headers: { "Content-Type": "application/json", "X-Page-Token": session.token },
    body: JSON.stringify({ clip_id: clip.id, answers, note: note === clip.note ? null : note }),
  });
}

async function send(clip, answers) {
  const note = clip.draft ?? clip.note;
  if (note === clip.note && !Object.keys(answers).length) return true;
  let problem = null;
  try {
    let response = await post(clip, answers, note);
    if (response.status === 403) {
      const { token, title, tasks } = await readSession();
      if (title === session.title && clip.tasks.every((task) => JSON.stringify(tasks[task]) === JSON.stringify(session.tasks[task]))) {
        session.token = token;
        response = await post(clip, answers, note);
      }
    }
    if (!response.ok) problem = (await response.json()).error;
  } catch {
    problem = "The server does not answer. Start it again, and carry on here.";
  }
  showError(problem ? `Not saved. ${problem}` : "");
  if (!problem) Object.assign(clip, { answers: { ...clip.answers, ...answers }, note });
  return !problem;
}
