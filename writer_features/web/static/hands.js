// The views of all hands, and of one.
import { card, cards, filter, handLabel, handLink, nearHands, pager, refilling } from "./cards.js";
import { element, link, quiet, waiting, withQuery } from "./dom.js";
import { clusterButton, mergeButton, mergeForm, nameForm, noteForm } from "./editing.js";
import { complain } from "./messages.js";
import { ask, exportButton } from "./server.js";
import { counted, sureness } from "./words.js";

const SURE = "Below each sample stands how sure its place is, against the best other hand and against a hand of its own.";
const member = (sample) => card({ ...sample, hand: null, writer: null }, { lines: [sureness(sample.confidence)] });
const folded = (title, content) => element("details", {}, element("summary", {}, title), content);

function summary({ hand, name, note, items, total }) {
  return element("section", {},
    element("h2", {}, handLink(hand, name), " ", element("small", {}, counted(total, "sample")), " ",
      total > items.length && element("small", {}, link(`hand/${hand}`, {}, "Show all"))),
    note && element("p", { className: "note" }, note),
    cards(items.map(member)));
}

export async function handsView(_, values, signal) {
  const list = element("div", { id: "hand-list" });
  const show = refilling(list, async (own) => {
    const found = await ask(withQuery("hands", own), { signal });
    return element("div", {},
      element("p", { className: "row" }, element("b", { id: "hand-count" }, counted(found.total, "hand")),
        !own.containing && exportButton(found.export, "hands.csv"), clusterButton()),
      quiet("A sample is a page's main hand, or another hand on it. ", SURE),
      found.near.length && folded(`Hands that are nearly one (${found.near.length})`, nearHands(found.near, mergeButton(found.version))),
      found.disagreements.length && folded(`Where the handwriting speaks against the names (${found.disagreements.length})`,
        element("ul", {}, found.disagreements.map((line) => element("li", {}, line)))),
      found.items.map(summary), pager("hands", own, found));
  });
  await show(values);
  return [filter("hands", "Filter by number, name or note", values.containing, (own) => show(own).catch(complain)), list];
}

export async function handView([number], values, signal) {
  const hand = await ask(withQuery(`hands/${number}`, values), { signal });
  const forms = element("div", { className: "forms typical" }, waiting("Finding its typical forms…"));
  const picture = ({ id, page, picture: src, x, y }) =>
    link(`page/${id}`, { at: [x, y].map(Math.round).join() }, element("img", { src, alt: `A form on ${page}`, title: page }));
  ask(`hands/${number}/forms`, { signal })
    .then((found) => forms.replaceChildren(...found.map(picture)))
    .catch((error) => forms.replaceChildren(quiet(error.message)));
  return [
    element("h2", {}, handLabel(hand.hand, hand.name), " ", element("small", {}, counted(hand.total, "sample"))),
    element("div", { className: "row" }, nameForm(hand), mergeForm(hand), noteForm({ hand: hand.hand }, hand.note, hand.version)),
    element("h3", {}, "Typical forms"), forms,
    hand.near.length && [element("h3", {}, "Nearly one hand"), nearHands(hand.near, mergeButton(hand.version))],
    element("h3", {}, "Samples"), quiet(SURE, " Open one to move it out."),
    cards(hand.items.map(member)), pager(`hand/${number}`, values, hand),
  ];
}
