// The address holds the list, its filters, its page and what is open, so that a view can be linked to.

export const state = () => new URLSearchParams(location.hash.slice(1));

export function addressWith(changes) {
  const wanted = Object.entries({ ...Object.fromEntries(state()), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(wanted)}`;
}

// Typing a search replaces the last entry in the history, so that Back does not undo it letter by letter.
export function go(changes) {
  history[changes.search ? "replaceState" : "pushState"](null, "", addressWith(changes));
  dispatchEvent(new Event("hashchange"));
}
