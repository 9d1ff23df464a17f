// What is on screen: the question's clips as a release will have them, or the whole video.
import { loadMedia } from "../clips.js";
import { byId } from "../dom.js";
import * as player from "../player.js";
import * as footage from "./footage.js";
import { ask, oneAtATime, Refusal, server } from "./server.js";
import { frameAt, frameInVideo, timesInClip, videoOf } from "./videos.js";
import { activeClip, change, onChange, shownQuestion, work } from "./work.js";

// `overlay` lies over the frame of a point or a box.
export const stage = { isFootage: false, overlay: null };
let views = [];
let displayed = { key: null, clips: [] };
let footageOf = null;
let chosen = null;

const wanted = () => ({ clips: shownQuestion().clips, at: work.question.at });
export const showsClips = () => !stage.isFootage && displayed.key === JSON.stringify(wanted());
export const isPlaying = () => (stage.isFootage ? footage.isPlaying() : views.some(({ video }) => video?.paused === false));

function viewOf(cut) {
  const address = (name) => `/media/${cut.id}/${name}`;
  return loadMedia(cut.video && address(cut.video), cut.stills.map(address)).then(
    (media) => ({ times: cut.times, sourceFrames: cut.source_frames, ...media }),
    () => Promise.reject(new Refusal("The clip cannot be shown. The terminal says why.")),
  );
}

const display = oneAtATime(async () => {
  if (stage.isFootage || showsClips()) return;
  const key = JSON.stringify(wanted());
  const { clips, at } = JSON.parse(key);
  const cuts = await ask("shown", { clips, at });
  const isOnlyFrame = cuts.frame && clips.at(-1).start === clips.at(-1).end;
  const loaded = await Promise.all([...cuts.clips.slice(0, isOnlyFrame ? -1 : undefined), cuts.frame].filter(Boolean).map(viewOf));
  if (key !== JSON.stringify(wanted())) return;
  [views, displayed, chosen] = [loaded, { key, clips }, null];
  const scrolled = scrollY;
  stage.overlay = player.display(views, Boolean(cuts.frame));
  scrollTo(0, scrolled);
  if (stage.isFootage) player.pause();
  change();
});

// The frame of the active clip's video that is on screen.
export function currentFrame() {
  if (stage.isFootage) return footage.currentFrame();
  const [clip, view] = [displayed.clips[work.active], views[work.active]];
  if (clip?.video !== activeClip().video) return activeClip().start;
  return view.video ? view.sourceFrames[frameAt(view.times.frames, view.video.currentTime)] : frameInVideo(clip, view.stillTime);
}

export function showFootage(frame = currentFrame()) {
  player.pause();
  footageOf = activeClip().video;
  footage.show(videoOf(activeClip()), frame);
  if (stage.isFootage) return;
  stage.isFootage = true;
  change();
}

export function showClips() {
  footage.pause();
  stage.isFootage = false;
  change();
}

// Goes to a frame of the active clip's video, in the clip if that is on screen.
export function goTo(frame) {
  const view = views[work.active];
  if (!showsClips() || !view.video) return showFootage(frame);
  player.seek(frameAt(view.times.frames, timesInClip(activeClip(), frame)[0]));
}

onChange(() => {
  [byId("cut").hidden, byId("footage").hidden] = [stage.isFootage, !stage.isFootage];
  byId("view").lastChild.textContent = stage.isFootage ? "Show the clip" : "Whole video";
  byId("screen").classList.toggle("stale", !showsClips());
  byId("loading").hidden = showsClips();
  if (stage.isFootage && footageOf !== activeClip().video) showFootage(activeClip().start);
  if (showsClips() && chosen !== views[work.active]) player.choose((chosen = views[work.active]));
  display();
});
server.addEventListener("back", () => (stage.isFootage ? showFootage() : display()));
byId("view").onclick = () => (stage.isFootage ? showClips() : showFootage());
byId("screen").addEventListener("click", (event) => {
  const active = [...byId("screen").children].indexOf(event.target.closest(".pane:not(.frame)"));
  if (active >= 0 && active !== work.active && showsClips()) change({ active });
});
