// The keyboard of every page. A key presses the button that names it in data-key, or enters that field.

export const takesTyping = (target) => target.matches("textarea, select, input:not([type=checkbox], [type=range])");

// The key's name as data-key has it. It is "" if the press belongs to the browser or to a focused button.
export function keyName(event) {
  const key = event.key === " " ? "space" : event.key?.toLowerCase() ?? "";
  // Some keyboards type [ and ] with AltGr, which also counts as Ctrl and Alt, and a Mac with Option.
  const isTyped = event.getModifierState?.("AltGraph") || (event.altKey && ["[", "]"].includes(key));
  if (event.isComposing || ((event.ctrlKey || event.metaKey || event.altKey) && !isTyped)) return "";
  // A button that was reached with Tab keeps Enter and the space bar.
  return event.target.matches("button, summary, a, [type=checkbox]") && ["enter", "space"].includes(key) ? "" : key;
}

export function pressKey(key, event, within = document) {
  const usable = (target) => target.dataset.key.split(" ").includes(key) && !target.closest("[hidden]") && !target.matches(":disabled");
  const target = key && [...within.querySelectorAll("[data-key]")].find(usable);
  if (!target) return;
  event.preventDefault();
  // A held key must not answer, delete or accept what nobody has seen.
  if (event.repeat && !("repeats" in target.dataset)) return;
  if (!takesTyping(target)) return target.click();
  target.closest("details")?.setAttribute("open", "");
  target.focus();
}
