// The shared player, below the open clip or below the lineup that was last clicked.
import { byId, element } from "../dom.js";
import { keyName, pressKey } from "../keys.js";
import { createPlaybar } from "../playbar.js";

const viewOfVideo = new WeakMap();
const playerBox = element("div", { id: "player" });
let playedViews = [];
let steppedView = null;
const playbar = createPlaybar(playerBox, () => playedViews, () => steppedView);

// The report has no frame times, so it steps in equal parts. They differ only at a variable frame rate.
export function videoOf(clip, src, onerror) {
  const video = element("video", { src, autoplay: true, muted: true, loop: true, playsInline: true, onerror });
  const frames = Array.from({ length: clip.video + 1 }, (_, n) => (n * (clip.span[1] - clip.span[0])) / clip.video);
  viewOfVideo.set(video, { video, times: { frames } });
  video.onclick = () => (steppedView?.video === video ? playbar.toggle() : attachPlayer(video));
  video.addEventListener("error", () => steppedView?.video === video && attachPlayer(null));
  return video;
}

export function attachPlayer(video) {
  const row = video?.closest(".lineup");
  const together = row ? [...row.querySelectorAll("video")] : [video].filter(Boolean);
  [playedViews, steppedView] = [together.map((one) => viewOfVideo.get(one)), viewOfVideo.get(video)];
  if (!video) return playerBox.remove();
  (row ?? video).after(playerBox);
  playbar.start();
  // Otherwise the space bar would press the dialog's first button.
  byId("play").focus({ preventScroll: true });
}

addEventListener("keydown", (event) => playerBox.isConnected && pressKey(keyName(event), event, playerBox));
