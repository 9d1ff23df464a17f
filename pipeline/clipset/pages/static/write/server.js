// Talking to the server. `session` always holds the newest rows, counts and review queue.
import { byId } from "../dom.js";

const RETRY_MS = 2000;
const STOPPED = "The server does not answer. Start clipset write again, and carry on here. What you typed is kept.";

export const session = await (await fetch("/api/session")).json();
export const rowOf = (handle) => [...session.rows, ...session.rejected].find((row) => row.handle === handle);
// It sends "state" when `session` has changed, and "back" when a stopped server answers again.
export const server = new EventTarget();
let isStopped = false;

// A failure whose message is written for the author.
export class Refusal extends Error {}

export function showError(text) {
  const shown = text || (isStopped ? STOPPED : "");
  Object.assign(byId("error"), { hidden: !shown, textContent: shown });
}

if (session.error) {
  showError(`${session.error} Then reload this page.`);
  await new Promise(() => {});
}

// Every saved row, in the file's order. The server sends only the stretch that has changed.
let saved = [];
let updating = Promise.resolve();

function take({ version, splice, rows, counts, review, undo, redo }) {
  saved = splice ? [...saved.slice(0, splice[0]), ...rows, ...saved.slice(splice[0] + splice[1])] : rows;
  const { true: rejected = [], false: live = [] } = Object.groupBy(saved, (row) => row.is_rejected);
  Object.assign(session, { version, rows: live, rejected, counts, review, undo, redo });
}

take(session);

async function renewToken() {
  const { token, title, author } = await (await fetch("/api/session")).json();
  if (title === session.title && author === session.author) session.token = token;
}

async function waitForServer() {
  isStopped = true;
  showError("");
  while (!(await renewToken().then(() => true, () => false))) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  isStopped = false;
  showError("");
  server.dispatchEvent(new Event("back"));
}

// With a body, it is a POST.
export async function ask(path, body) {
  const send = () => fetch(`/api/${path}`, body && {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Page-Token": session.token },
    body: JSON.stringify(body),
  });
  let response, reply;
  try {
    response = await send();
    if (response.status === 403) response = await renewToken().then(send);
    reply = response.ok ? await response.json() : await response.json().catch(() => ({}));
  } catch {
    if (!isStopped) waitForServer();
    throw new Refusal(STOPPED);
  }
  if (!response.ok) throw new Refusal(reply.error ?? `The server answered with the status ${response.status}. The terminal says why.`);
  return reply;
}

// For the routes that answer with the new state. They go one at a time, as each builds on the last.
export function update(path, body) {
  const send = async () => {
    take(await ask(`${path}?since=${session.version}`, body));
    server.dispatchEvent(new Event("state"));
  };
  return (updating = updating.then(send, send));
}

// Runs one `job` at a time. Calls that come meanwhile are answered by one more run.
export function oneAtATime(job) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await job();
      }
    } finally {
      isRunning = false;
    }
  };
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  showError(event.reason.message);
});
