// The controls that change the collection. Without the token, or on a read-only collection, there are none.
import { element, go, quiet, withQuery } from "./dom.js";
import { clearError, complain, tell } from "./messages.js";
import { collection, post } from "./server.js";

// Text that is typed but not saved, by its field. It outlasts every redrawing.
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());
let isSaving = false;

// `seen` is the version of the collection that the view shows. It resolves to null if the user says no.
async function send(kind, values, seen) {
  try {
    return await post(withQuery(`edits/${kind}`, { seen: seen?.toString() }), values);
  } catch (error) {
    if (!error.question) throw error;
    return confirm(error.question) ? post(withQuery(`edits/${kind}`, { seen: seen?.toString(), replace: true }), values) : null;
  }
}

// Afterwards the view is drawn anew. With `follow`, it becomes that of the hand which the edit leads to.
export async function edit(kind, values, { seen, follow = false, saved } = {}) {
  if (isSaving) return;
  isSaving = true;
  clearError();
  tell("Saving…");
  try {
    const outcome = await send(kind, values, seen);
    if (!outcome) return tell("");
    saved?.();
    if (follow && outcome.hand !== values.hand) handOverDraft(values.hand, outcome.hand);
    if (follow && !location.hash.match(`^#/hand/${outcome.hand}(\\?|$)`)) go(`hand/${outcome.hand}`);
    else dispatchEvent(new CustomEvent("edited"));
  } catch (error) {
    tell("");
    if (error.stale) dispatchEvent(new CustomEvent("edited", { detail: error }));
    else complain(error);
  } finally {
    isSaving = false;
  }
}

function handOverDraft(hand, successor) {
  const draft = drafts.get(`note hand ${hand}`);
  if (drafts.delete(`note hand ${hand}`)) drafts.set(`note hand ${successor}`, draft);
}

// What is typed about a hand that is gone, so that it can still be copied.
export const orphanedDrafts = (hand) =>
  ["name", "note"].filter((kind) => drafts.has(`${kind} hand ${hand}`))
    .map((kind) => element("p", { className: "note" }, `Your unsaved ${kind}: ${drafts.get(`${kind} hand ${hand}`)}`));

function form(name, label, field, button, submit, ...more) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(field.value);
  };
  return collection.editable &&
    element("form", { className: `edit ${name}`, onsubmit }, element("label", {}, label, field), element("button", {}, button), more);
}

function textForm(name, subject, stored, field, submit) {
  const key = `${name} ${subject}`;
  if (drafts.get(key) === stored) drafts.delete(key);
  field.value = drafts.get(key) ?? stored;
  field.oninput = () => (field.value === stored ? drafts.delete(key) : drafts.set(key, field.value));
  const save = (text) => submit(text, () => drafts.get(key) === text && drafts.delete(key));
  const reminder = drafts.has(key) && quiet("Not saved yet.", stored && ` The saved ${name} is: ${stored}`);
  return form(name, name === "name" ? "Name" : "Note", field, `Save the ${name}`, save, reminder);
}

const handField = (properties) => element("input", { type: "number", min: 1, ...properties });

export const nameForm = ({ hand, name, version: seen }) =>
  textForm("name", `hand ${hand}`, name ?? "", element("input", { maxLength: 200 }),
    (value, saved) => edit("name", { hand, name: value }, { seen, saved, follow: true }));

export const mergeForm = ({ hand, version: seen }) =>
  form("merge", "Merge into hand number", handField({ required: true }), "Merge",
    (into) => edit("merge", { hand, into: Number(into) }, { seen, follow: true }));

export const mergeButton = (seen) => ({ hands: [into, hand] }) =>
  collection.editable && element("button", { onclick: () => edit("merge", { hand, into }, { seen, follow: true }) }, "Merge");

export const moveForm = (page, region, seen) =>
  form("move", `Move this ${region ? "passage" : "sample"} to hand number`, handField({ placeholder: "new" }), "Move",
    (to) => edit("move", { page, region, to: to ? Number(to) : null }, { seen }));

// Makes the box the outline of one of the page's other hands.
export const outlineButton = (sample, region, seen) =>
  collection.editable && element("p", { className: "edit outline" },
    element("button", { onclick: () => edit("move", { page: sample.page, region }, { seen }) }, `Make this the outline of ${sample.page}`));

// `about` is { page } or { hand }.
export function noteForm(about, note, seen) {
  const field = element("textarea", { rows: 2, maxLength: 10000 });
  const editor = textForm("note", Object.entries(about).flat().join(" "), note ?? "", field,
    (text, saved) => edit("note", { ...about, text }, { seen, saved }));
  return [editor, note && element("p", { className: editor ? "note in-print" : "note" }, note)];
}

export const clusterButton = () =>
  collection.editable && element("button", { onclick: () => edit("cluster", {}) }, "Sort the pages into hands again");
