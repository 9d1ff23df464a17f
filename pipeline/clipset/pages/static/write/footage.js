// Looking through a whole video. Paused, it shows the server's exact frame. It plays in pieces.
import { byId } from "../dom.js";
import { ask, oneAtATime, Refusal } from "./server.js";
import { clamp, frameAt } from "./videos.js";

const [exact, rolling] = [byId("exact"), byId("rolling")];
let video = null;
let frame = 0;
let pieceStart = null;

export const isPlaying = () => pieceStart !== null;
const pieceEnd = (start) => Math.min(start + video.piece_frames, video.frames);
const pieceAddress = (start) => `/media/videos/${video.id}/play/${start}-${pieceEnd(start)}.mp4`;

export function currentFrame() {
  if (isPlaying() && !rolling.hidden && rolling.readyState) {
    frame = Math.min(frameAt(video.times, video.times[pieceStart] + rolling.currentTime), pieceEnd(pieceStart) - 1);
  }
  return frame;
}

async function refuse() {
  // If the server has stopped, this says so.
  await ask("state");
  throw new Refusal("This part of the video cannot be shown. The terminal says why.");
}

const loadFrame = oneAtATime(async () => {
  exact.classList.add("stale");
  exact.src = `/media/videos/${video.id}/frames/${frame}.jpg`;
  await exact.decode().catch(refuse);
  exact.classList.remove("stale");
  if (!isPlaying()) [exact.hidden, rolling.hidden] = [false, true];
});

export function pause() {
  currentFrame();
  pieceStart = null;
  rolling.pause();
  byId("roll").lastChild.textContent = "Play";
}

export function show(shown, wanted) {
  pause();
  [video, frame] = [shown, clamp(wanted, 0, shown.frames - 1)];
  loadFrame();
}

function playFrom(first) {
  pieceStart = first - (first % video.piece_frames);
  rolling.src = pieceAddress(pieceStart);
  rolling.currentTime = video.times[first] - video.times[pieceStart];
  // A play() that is cut short by a pause is no fault.
  rolling.play().catch(() => {});
  byId("roll").lastChild.textContent = "Loading…";
}

// Seconds count from the clip's start, here as in an answer. A frame's number is its place in the video.
export function drawTime(inClip) {
  byId("footage-time").value = `frame ${currentFrame()}, of ${video.frames}${inClip === null ? "" : `: ${inClip.toFixed(2)} s into the clip`}`;
}

rolling.onplaying = () => {
  if (!isPlaying()) return;
  [exact.hidden, rolling.hidden] = [true, false];
  byId("roll").lastChild.textContent = "Pause";
  // The server makes the next piece while this one plays.
  if (pieceEnd(pieceStart) < video.frames) fetch(pieceAddress(pieceEnd(pieceStart)), { method: "HEAD" }).catch(() => {});
};
rolling.onended = () => (pieceEnd(pieceStart) < video.frames ? playFrom(pieceEnd(pieceStart)) : show(video, video.frames));
rolling.onerror = () => (pause(), refuse());
byId("roll").onclick = () => (isPlaying() ? show(video, currentFrame()) : playFrom(frame < video.frames - 1 ? frame : 0));
for (const [way, sign] of [["back", -1], ["on", 1]]) {
  byId(`frame-${way}`).onclick = () => show(video, currentFrame() + sign);
  byId(`second-${way}`).onclick = () => {
    const from = currentFrame();
    const to = frameAt(video.times, video.times[from] + sign);
    show(video, to === from ? from + sign : to);
  };
}
