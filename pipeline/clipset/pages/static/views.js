// The grading page's clips, loaded ahead of their turn.
import { loadMedia } from "./clips.js";
import { whenServing } from "./saving.js";
import { detailsOf, mediaAddress } from "./server.js";

const views = new Map();

async function load({ id, video, stills }) {
  const address = (name) => mediaAddress(id, name);
  return Object.assign(...(await Promise.all([detailsOf(id), loadMedia(video && address(video), stills.map(address))])));
}

// A question may show one clip twice, and an element can be in only one place.
const keysOf = (clips) => clips.map((clip, place) => `${place} ${clip.id}`);

// Null if any of the clips cannot be loaded.
export function preload(clips) {
  const loading = keysOf(clips).map((key, n) => {
    if (!views.has(key)) views.set(key, load(clips[n]).catch(() => (views.delete(key), null)));
    return views.get(key);
  });
  return Promise.all(loading).then((loaded) => (loaded.includes(null) ? null : loaded));
}

// Null only if media is missing. A stopped server is waited for.
export async function viewsOf(clips) {
  return (await preload(clips)) ?? whenServing().then(() => preload(clips));
}

export function keepOnly(...lists) {
  const kept = lists.flatMap(keysOf);
  for (const key of views.keys()) if (!kept.includes(key)) views.delete(key);
}
