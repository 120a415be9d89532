// Every view has an address: #/NAME/ARGUMENT?KEY=VALUE. This shows the one that the address names.
import { $, element, link, waiting } from "./dom.js";
import { edit, orphanedDrafts } from "./editing.js";
import { handsView, handView } from "./hands.js";
import { historyView } from "./history.js";
import { clearError, complain, tell } from "./messages.js";
import { pagesView, skippedView } from "./pages.js";
import { pairView } from "./pair.js";
import { searchView } from "./search.js";
import { refreshCollection } from "./server.js";
import { volumeView } from "./volume.js";
import { capitalized } from "./words.js";

const SORTING = "Sorting the pages into hands. The first time, that may take a while…";
const VIEWS = {
  pages: { build: pagesView, tab: "pages" },
  page: { build: searchView, tab: "page" },
  pair: { build: pairView, tab: "page", doing: "Comparing the letter forms…" },
  hands: { build: handsView, tab: "hands", doing: SORTING },
  hand: { build: handView, tab: "hands", doing: SORTING },
  volume: { build: volumeView, tab: "volume", doing: SORTING },
  history: { build: historyView, tab: "history" },
  skipped: { build: skippedView, tab: "skipped" },
};
let leaving = new AbortController();

async function showHeader() {
  const { title, skipped, readOnly, editable, steps } = await refreshCollection();
  $("title").textContent = document.title = title;
  Object.assign($("skipped"), { textContent: `Skipped (${skipped})`, hidden: !skipped });
  for (const [verb, next] of Object.entries(steps)) {
    const label = `${capitalized(verb)} ${next?.description}`;
    Object.assign($(verb), { textContent: label, title: label, hidden: !(editable && next) });
    // The second click of a double click would act on the next edit.
    $(verb).onclick = ({ detail: clicks }) => clicks < 2 && edit(`step/${verb}`, { edit: next.id });
  }
  $("access").textContent = readOnly ? "Read-only" : editable ? "" : "To make changes, open the address that the terminal shows.";
}

// With `inPlace`, as after an edit, the old view stays until the new one is ready. `refusal` is why that edit failed.
async function show({ inPlace = false, refusal } = {}) {
  leaving.abort(); // So that the server does not begin what nobody waits for.
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const [name, ...parts] = path.split("/");
  const view = Object.hasOwn(VIEWS, name) ? VIEWS[name] : VIEWS.pages;
  if (view.tab === "page") Object.assign($("last-search"), { href: location.hash, hidden: false });
  for (const tab of document.querySelectorAll("header nav a")) tab.setAttribute("aria-current", tab.dataset.view === view.tab);
  const scrolled = inPlace ? scrollY : (history.state?.scrolled ?? 0);
  if (!inPlace) $("view").replaceChildren(waiting(view.doing ?? "Opening…"));
  clearError();
  try {
    await showHeader();
    const content = await view.build(parts.map(encodeURIComponent), Object.fromEntries(new URLSearchParams(query)), signal);
    if (signal.aborted) return;
    $("view").replaceChildren(element("div", {}, content));
    $("view").focus({ preventScroll: true });
    scrollTo(0, scrolled);
  } catch (error) {
    if (signal.aborted) return;
    $("view").replaceChildren(element("p", {}, "This cannot be shown. ", link("pages", {}, "Go to the pages")),
      ...(name === "hand" ? orphanedDrafts(parts[0]) : []));
    complain(error);
  }
  if (refusal) complain(refusal);
  tell("");
}

history.scrollRestoration = "manual"; // The browser would try before the view is there.
addEventListener("click", () => history.replaceState({ scrolled: scrollY }, ""), { capture: true });
addEventListener("hashchange", () => show());
addEventListener("edited", ({ detail: refusal }) => show({ inPlace: true, refusal }));
show();
