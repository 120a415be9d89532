// Requests to the server, and what is known of the collection.
import { element } from "./dom.js";
import { complain } from "./messages.js";

// The token leaves the address, so that an address can be passed on without the right to make changes.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

export const collection = {};

async function request(path, options = {}) {
  const headers = { "X-Token": localStorage.getItem("token") ?? "", ...options.headers };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is `writer-features serve` still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw Object.assign(new Error(body.error ?? "Something went wrong. The terminal that runs `writer-features serve` says what."), body);
}

export const ask = async (path, options) => (await request(path, options)).json();

export const post = (path, values) =>
  ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(values) });

const answers = new Map();

// A search goes on while another view is open, and its answer is kept until the collection changes.
export function remembered(path) {
  if (!answers.has(path)) {
    answers.set(path, ask(path));
    answers.get(path).catch(() => answers.delete(path));
    if (answers.size > 20) answers.delete(answers.keys().next().value);
  }
  return answers.get(path);
}

export async function refreshCollection() {
  const now = await ask("collection");
  if (now.version !== collection.version) answers.clear();
  return Object.assign(collection, now);
}

export function exportButton(key, file) {
  async function save() {
    const href = URL.createObjectURL(await (await request(`exports/${key}`)).blob());
    element("a", { href, download: file }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return element("button", { className: "export", onclick: () => save().catch(complain) }, "Export as CSV");
}
