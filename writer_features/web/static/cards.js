// What several views show: cards of samples, the colours of hands, filters, and lists in parts.
import { element, link, withQuery } from "./dom.js";
import { handTitle, percent, sureness } from "./words.js";

export const colourOf = (hand) => `var(--hand-${(hand - 1) % 10})`;

export function handLabel(hand, name) {
  return element("span", { className: "hand", style: { borderColor: colourOf(hand) } }, handTitle(hand, name));
}

export const handLink = (hand, name) => link(`hand/${hand}`, {}, handLabel(hand, name));

// `lines` take the place of the one that says how sure the sample's hand is.
export function card(sample, { href = `#/page/${sample.id}`, lines } = {}) {
  const place = sample.hand ? [handLabel(sample.hand, sample.handName), !lines && `, ${sureness(sample.confidence)}`] : null;
  const writer = sample.writer && sample.writer !== sample.handName && `by ${sample.writer}`;
  return element("a", { className: sample.convincing ? "card convincing" : "card", href },
    element("img", { src: `api/pages/${sample.id}/strip`, alt: "", loading: "lazy", width: 480, height: 160 }),
    element("span", {}, sample.page),
    [...(lines ?? []), place, writer, sample.skipped].filter(Boolean).map((line) => element("small", {}, line)),
    sample.note && element("small", { className: "note" }, sample.note));
}

export const cards = (items) => element("div", { className: "cards" }, items);

export function nearHands(pairs, more = () => null) {
  return element("ul", { className: "near" }, pairs.map((pair) => element("li", {},
    handLink(pair.hands[0], pair.names[0]), " and ", handLink(pair.hands[1], pair.names[1]),
    `: one person at ${percent(pair.probability)} `, more(pair))));
}

// Links to the parts of a long list before and after this one.
export function pager(path, values, { total, step }) {
  const start = Number(values.start ?? 0);
  return total > step && element("nav", { className: "pager", aria: { label: "Parts of the list" } },
    start > 0 && link(path, { ...values, start: Math.max(start - step, 0) }, "← Previous"),
    element("span", { className: "quiet" }, `${start + 1} to ${Math.min(start + step, total)} of ${total}`),
    start + step < total && link(path, { ...values, start: start + step }, "Next →"));
}

// Typing changes the address in place and calls `show`, so that the field keeps the focus.
export function filter(path, label, value, show) {
  const input = element("input", { id: "filter", type: "search", value: value ?? "" });
  input.oninput = () => {
    history.replaceState(null, "", withQuery(`#/${path}`, { containing: input.value }));
    show({ containing: input.value });
  };
  return element("label", { className: "controls" }, label, " ", input);
}

// Fills `target` with what `build` makes of the latest values. An earlier, slower answer never replaces a later one.
export function refilling(target, build) {
  let latest = 0;
  return async (values) => {
    const turn = ++latest;
    const content = await build(values);
    if (turn === latest) target.replaceChildren(content);
  };
}
