// The grading page's link to `clipset grade`. In a folder that was sent, on-disk.js takes its place.
const RETRY_MS = 1000;
const readSession = async () => (await fetch("/api/session")).json();

export const session = await readSession();
export const FINISHED = "All graded and saved. You can close this tab.";
export const MISSING = "This clip's media is missing, so it cannot be graded. Skip it, or run clipset build.";
export const mediaAddress = (id, name) => `/media/${id}/${name}`;
export const detailsOf = async (id) => (await fetch(`/api/clips/${id}`)).json();

// Returns once the server answers. Until then it calls `onStopped`.
export async function untilServing(onStopped) {
  while (!(await fetch("/", { method: "HEAD", cache: "no-store" }).catch(() => null))) {
    onStopped();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

// Gives the server's reply. It outlasts a restart of the same assignment, and fails if nothing answers.
export async function store(clip, body) {
  const post = () => fetch("/api/grades", {
    method: "POST",
    keepalive: true,
    headers: { "Content-Type": "application/json", "X-Page-Token": session.token },
    body: JSON.stringify(body),
  });
  let response = await post();
  if (response.status === 403) {
    const { token, title, tasks } = await readSession();
    if (title === session.title && clip.tasks.every((task) => JSON.stringify(tasks[task]) === JSON.stringify(session.tasks[task]))) {
      session.token = token;
      response = await post();
    }
  }
  return response.json();
}
