// Flagging the question on screen, or its whole clip.
import { keyButton } from "./controls.js";
import { byId } from "./dom.js";
import { flagsOf } from "./saving.js";
import { session } from "./server.js";

export const WHOLE_CLIP = "";
export const isFlagged = ({ clip, task }) => Boolean(flagsOf(clip)[task] || flagsOf(clip)[WHOLE_CLIP]);

export function showFlags(step) {
  const { [step?.task]: question, [WHOLE_CLIP]: clip } = step ? flagsOf(step.clip) : {};
  const said = [question && `Question ${question}`, clip && `Clip ${clip}`].filter(Boolean);
  Object.assign(byId("flag"), { disabled: !step, ariaPressed: String(said.length > 0) });
  byId("flag").lastChild.textContent = ` ${said.join(", ") || "Flag"}`;
}

// `choose` gets {task or WHOLE_CLIP: flag}. The flag is "" if it is taken back.
export function askForFlag({ clip, task }, choose) {
  const dialog = byId("flagging");
  const buttons = [];
  for (const [id, about] of [["question-flags", task], ["clip-flags", WHOLE_CLIP]]) {
    const own = session.flags.map((flag, n) => keyButton(String(buttons.length + n + 1), flag, {
      ariaPressed: String(flagsOf(clip)[about] === flag),
      onclick() {
        dialog.close();
        choose({ [about]: flagsOf(clip)[about] === flag ? "" : flag });
      },
    }));
    byId(id).replaceChildren(...own);
    buttons.push(...own);
  }
  dialog.onkeydown = (event) => {
    event.stopPropagation(); // A digit here must not also answer the question.
    const button = buttons[Number(event.key) - 1];
    if (!button || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    button.click();
  };
  dialog.showModal();
}
