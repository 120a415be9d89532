// The views that list pages: all of them, and those that were skipped.
import { card, cards, filter, pager, refilling } from "./cards.js";
import { element, quiet, withQuery } from "./dom.js";
import { complain } from "./messages.js";
import { ask } from "./server.js";
import { counted } from "./words.js";

export async function pagesView(_, values, signal) {
  const list = element("div", { id: "page-list" });
  const show = refilling(list, async (own) => {
    const found = await ask(withQuery("pages", own), { signal });
    return element("div", {}, quiet(`${counted(found.total, "page")}.`, found.total && " Choose one to search with it."),
      cards(found.items.map((page) => card(page))), pager("pages", own, found));
  });
  await show(values);
  return [filter("pages", "Filter by name, writer or note", values.containing, (own) => show(own).catch(complain)), list];
}

export async function skippedView(_, values, signal) {
  const found = await ask(withQuery("skipped", values), { signal });
  const row = (tag, ...cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return [
    element("h2", {}, `${counted(found.total, "page")} skipped`),
    quiet("They are not searched, and have no hand."),
    element("table", {}, row("th", "Page", "Why"), found.items.map(({ page, reason }) => row("td", page, reason))),
    pager("skipped", values, found),
  ];
}
