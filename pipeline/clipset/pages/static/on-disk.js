// In place of server.js, for a folder that was sent: the browser keeps the work, until it is saved as a file.
import { byId, element } from "./dom.js";
import { shapesIn } from "./shapes.js";

export const session = JSON.parse(byId("session").textContent);
export const FINISHED = "All graded. Press 'Save answers', and send back the file that you get.";
export const MISSING = "This clip cannot be shown. Unpack the whole folder, and open index.html from there.";
export const mediaAddress = (id, name) => `media/${id}/${name}`;
export const detailsOf = async (id) => ({ ...session.details[id] });
export const untilServing = async () => {};

const STORED = `clipset grade ${session.token}`;
const FIELDS = { answers: "answer", flags: "flag", notes: "note" };
const ROUNDING = 0.05;
let work = { said: {}, isSent: true };
let isKept = true;

// Read before each change, as another tab may have added to it.
function load() {
  try {
    work = (isKept && JSON.parse(localStorage.getItem(STORED))) || work;
  } catch {
    isKept = false;
  }
}

function keep(isSent) {
  work.isSent = isSent;
  try {
    localStorage.setItem(STORED, JSON.stringify(work));
  } catch {
    isKept = false;
  }
  remind();
}

function remind() {
  byId("sending").ariaPressed = String(!work.isSent);
  Object.assign(byId("reminder"), {
    hidden: isKept && work.isSent,
    textContent: isKept ? "When you stop, press 'Save answers' and send back that file." : "This browser keeps nothing. Press 'Save answers' before you close the tab.",
  });
}

// The owner's clipset checks each answer again. This catches slips while they can still be mended.
function problemWith({ type, widget }, answer, seconds) {
  const times = (answer.match(/(\d+:)*\d*\.?\d+/g) ?? []).map((time) => time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0));
  const isInside = times.length > 0 && times.every((time) => time <= seconds + ROUNDING);
  if (answer === "unclear") return "";
  if (type === "number" && !/^[-+]?\d*\.?\d+$/.test(answer.trim())) return "Write one number, in digits.";
  if (widget === "moment" && !(isInside && times.length === 1)) return "Give one time within the clip.";
  if (widget === "span" && !(isInside && times.every((time, n) => n % 2 || time < times[n + 1]))) return "Give a start and a later end, within the clip.";
  const corners = shapesIn(answer).flat();
  const isPlace = corners.length > Number(widget === "box") && corners.flat().every((number) => number >= 0 && number <= 1);
  return ["point", "box"].includes(widget) && !isPlace ? "Draw it on the outlined frame." : "";
}

export async function store(clip, body) {
  const seconds = session.details[clip.id].times.frames.at(-1);
  const error = Object.entries(body.answers).map(([task, answer]) => problemWith(session.tasks[task], answer, seconds)).find(Boolean);
  if (error) return { error };
  load();
  for (const [plural, field] of Object.entries(FIELDS)) {
    for (const [task, value] of Object.entries(body[plural])) {
      const about = task || clip.id;
      const earlier = work.said[about]?.seen === session.seen[about] && work.said[about];
      work.said[about] = { ...earlier, seen: session.seen[about], [field]: value };
    }
  }
  keep(false);
  return {};
}

byId("sending").hidden = false;
byId("sending").onclick = () => {
  load();
  const { grader, token } = session;
  const file = new Blob([JSON.stringify({ grader, token, saved: new Date().toISOString(), said: work.said }, null, 1)], { type: "application/json" });
  element("a", { href: URL.createObjectURL(file), download: `grades-${grader}.json` }).click();
  keep(true);
};
addEventListener("beforeunload", (event) => work.isSent || event.preventDefault());

load();
remind();
for (const clip of session.clips) {
  for (const task of ["", ...clip.tasks]) {
    const said = work.said[task || clip.id];
    if (said?.seen !== session.seen[task || clip.id]) continue;
    for (const [plural, field] of Object.entries(FIELDS)) if (said[field]) clip[plural][task] = said[field];
  }
}
