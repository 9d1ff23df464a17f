// A question's clips side by side, under the names that a prompt gives them.
import { element } from "./dom.js";
import { overlayFor } from "./shapes.js";

const loaded = (medium, event) => new Promise((resolve, reject) => {
  medium.addEventListener(event, resolve);
  medium.addEventListener("error", reject);
});

// From addresses to elements. It fails if any of them is missing. A photo or a still has no video.
export async function loadMedia(videoAddress, stillAddresses) {
  const stills = stillAddresses.map((src, n) => element("img", { src, alt: `Frame ${n + 1}` }));
  const video = videoAddress && element("video", { src: videoAddress, muted: true, playsInline: true, preload: "auto" });
  // Phones load no more than a video's header until it plays.
  await Promise.all([video && loaded(video, "loadedmetadata"), ...stills.map((still) => loaded(still, "load"))]);
  return { video, stills };
}

// A pane for each of the loaded clips. With `hasFrame`, the last one gets an overlay to draw on.
export function panesFor(clips, hasFrame) {
  return clips.map(({ video, stills }, n) => {
    const medium = video || stills[0].cloneNode();
    const overlay = hasFrame && n === clips.length - 1 ? overlayFor(stills[0].naturalWidth, stills[0].naturalHeight) : null;
    const pane = element("figure", { className: overlay ? "pane frame" : "pane" },
      clips.length > 1 && element("figcaption", {}, `Clip ${n + 1}`),
      element("div", { className: "picture" }, medium, overlay));
    return { pane, medium, overlay };
  });
}
