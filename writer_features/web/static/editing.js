// The controls that change the collection. Without the token, or on a read-only collection, there are none.
import { element, go } from "./dom.js";
import { clearError, complain, tell } from "./messages.js";
import { collection, post } from "./server.js";

// Afterwards the view is drawn anew. With `follow`, it becomes that of the hand which the edit leads to.
export async function edit(kind, values, { follow = false } = {}) {
  clearError();
  tell("Saving…");
  try {
    const { hand } = await post(`edits/${kind}`, values);
    if (follow && !location.hash.match(`^#/hand/${hand}(\\?|$)`)) go(`hand/${hand}`);
    else dispatchEvent(new Event("edited"));
  } catch (error) {
    tell("");
    complain(error);
  }
}

function form(name, label, field, button, submit) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(field.value);
  };
  return collection.editable &&
    element("form", { className: `edit ${name}`, onsubmit }, element("label", {}, label, field), element("button", {}, button));
}

const handField = (properties) => element("input", { type: "number", min: 1, ...properties });

export const nameForm = ({ hand, name }) =>
  form("name", "Name", element("input", { value: name ?? "", maxLength: 200 }), "Save the name",
    (value) => edit("name", { hand, name: value }, { follow: true }));

export const mergeForm = ({ hand }) =>
  form("merge", "Merge into hand number", handField({ required: true }), "Merge",
    (into) => edit("merge", { hand, into: Number(into) }, { follow: true }));

export const mergeButton = ({ hands: [into, hand] }) =>
  collection.editable && element("button", { onclick: () => edit("merge", { hand, into }, { follow: true }) }, "Merge");

export const moveForm = (page, region) =>
  form("move", `Move this ${region ? "passage" : "sample"} to hand number`, handField({ placeholder: "new" }), "Move",
    (to) => edit("move", { page, region, to: to ? Number(to) : null }));

// `about` is { page } or { hand }.
export function noteForm(about, note) {
  const field = element("textarea", { value: note ?? "", rows: 2, maxLength: 10000 });
  const editor = form("note", "Note", field, "Save the note", (text) => edit("note", { ...about, text }));
  return [editor, note && element("p", { className: editor ? "note in-print" : "note" }, note)];
}

export const clusterButton = () =>
  collection.editable && element("button", { onclick: () => edit("cluster", {}) }, "Sort the pages into hands again");
