// Files that are chosen or dropped. Each of their pages is a query.
import { $, element, go, link } from "./dom.js";
import { clearError, complain, tell } from "./messages.js";
import { ask } from "./server.js";

const uploaded = () => JSON.parse(sessionStorage.getItem("uploads") ?? "[]");

async function upload(files) {
  clearError();
  const [pages, faults] = [[], []];
  for (const file of files) {
    tell(`Reading ${file.name}…`);
    await ask(`uploads?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file })
      .then((found) => pages.push(...found), (error) => faults.push(error.message));
  }
  tell("");
  if (pages.length) {
    sessionStorage.setItem("uploads", JSON.stringify(pages));
    // A new view clears the errors, so these must follow it.
    go(`page/${pages[0].id}`);
    await new Promise((shown) => addEventListener("hashchange", shown, { once: true }));
  }
  if (faults.length) complain(new Error(faults.join(" ")));
}

// The pages that came with this one. `verdictOf` gives a promise of each one's verdict.
export function uploadsWith(id, verdictOf) {
  const pages = uploaded();
  const at = pages.findIndex((page) => page.id === id);
  if (pages.length < 2 || at < 0) return null;
  let queue = Promise.resolve();
  const entry = (page, number) => {
    const verdict = element("small");
    const show = (text) => (verdict.textContent = text);
    // One at a time, and of a long file only the next few, so that the server stays free for what is opened.
    if (Math.abs(number - at) < 10) queue = queue.then(() => verdictOf(page.id).then(show, (error) => show(error.message)));
    return element("li", { aria: { current: page.id === id } }, link(`page/${page.id}`, {}, page.page), " ", verdict);
  };
  return element("ul", { id: "uploads", aria: { label: "Your files" } }, pages.map(entry));
}

$("file").onchange = () => {
  upload([...$("file").files]);
  $("file").value = ""; // Or choosing the same file again would be no change.
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  upload([...event.dataTransfer.files]);
};
