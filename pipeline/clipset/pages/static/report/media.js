// A clip's pictures and video, from the media folder or from the page's own thumbnails.
import { element } from "../dom.js";
import { marker } from "./data.js";
import { videoOf } from "./playing.js";

// The media folder may still hold an earlier build's clips, such as those from before blurring.
let mediaIsCurrent = null;
export async function checkMedia() {
  mediaIsCurrent ??= marker !== null && await element("img", { src: `media/${marker}` }).decode().then(() => true, () => false);
}

export const path = (clip, name) => (mediaIsCurrent ? `media/${clip.id}/${name}` : "data:,");
export const frameName = (number) => `frame_${String(number).padStart(3, "0")}.jpg`;
// A reviewer's copy knows no file, and no place in one.
const lengthOf = ({ span }) => (span[1] ? `${span[1].toFixed(2)} s long` : "a picture");
export const where = (clip) => (clip.name ? spanInFile(clip) : lengthOf(clip));
const spanInFile = (clip) => `${clip.name}, ${clip.span[0].toFixed(2)} to ${clip.span[1].toFixed(2)} s${{ reverse: ", reversed", mirror: ", mirrored" }[clip.edit] ?? ""}`;

export function picture(clip) {
  const image = element("img", { src: clip.picture ? `data:image/jpeg;base64,${clip.picture}` : path(clip, clip.still), alt: clip.id });
  image.onerror = () => image.replaceWith(element("div", { className: "absent" }, "No picture here: the media folder is not beside this page, or holds another build."));
  return image;
}

// A file of the clip, or its thumbnail if the media folder cannot give it.
export function fileOrThumbnail(clip) {
  if (!clip.still) return picture(clip);
  const isPlayed = clip.video && mediaIsCurrent;
  const medium = isPlayed
    ? videoOf(clip, path(clip, "video.mp4"))
    : element("img", { src: path(clip, clip.still), alt: clip.id });
  medium.onerror = () => medium.replaceWith(picture(clip));
  return medium;
}
