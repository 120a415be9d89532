// The view of the collection's edits.
import { pager } from "./cards.js";
import { element, quiet, withQuery } from "./dom.js";
import { ask } from "./server.js";
import { capitalized, counted } from "./words.js";

const STATES = { done: "", undone: "Undone", dropped: "Undone, and followed by other edits" };

export async function historyView(_, values, signal) {
  const found = await ask(withQuery("history", values), { signal });
  const row = (tag, ...cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const when = (time) => time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return [
    element("h2", {}, counted(found.total, "edit")),
    quiet("The newest first. Undo and Redo go through them in order."),
    found.total && element("table", { id: "history" }, row("th", "No.", "When", "What", ""),
      found.items.map(({ id, time, description, state }) => row("td", String(id), when(time), capitalized(description), STATES[state]))),
    pager("history", values, found),
  ];
}
