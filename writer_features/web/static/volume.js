// The strip of the whole volume: a bar for each page, in reading order.
import { colourOf } from "./cards.js";
import { element, quiet } from "./dom.js";
import { ask } from "./server.js";
import { counted, handTitle, sureness } from "./words.js";

const RUN = 200; // Bars to a block. The browser draws only the blocks in view.

function bar(page, before) {
  const href = `#/page/${page.id}`;
  if (!page.hand || page.skipped) return element("a", { href, title: `${page.page}: ${page.skipped}` }, "–");
  const confidence = page.confidence ?? 1;
  const isChange = before && before.hand !== page.hand;
  const isDoubtful = isChange && Math.min(confidence, before.confidence ?? 1) < 0.8;
  const title = `${page.page}. ${handTitle(page.hand, page.handName)}, ${sureness(page.confidence)}`;
  const made = element("a", { href, title, className: isDoubtful ? "change doubt" : isChange ? "change" : "" },
    page.others.map((hand) => element("b", { style: { background: colourOf(hand) } })), String(page.hand));
  made.style.cssText = `--colour: ${colourOf(page.hand)}; --height: ${Math.max(10, 100 * confidence)}%`;
  return made;
}

export async function volumeView(_, __, signal) {
  const pages = await ask("volume", { signal });
  let before;
  const bars = pages.map((page) => {
    const made = bar(page, before);
    if (page.hand && !page.skipped) before = page;
    return made;
  });
  const blocks = Array.from({ length: Math.ceil(bars.length / RUN) }, (_, at) => bars.slice(at * RUN, (at + 1) * RUN));
  const changes = bars.filter((own) => own.classList.contains("change")).length;
  return [
    element("h2", {}, `${counted(pages.length, "page")}. The main hand changes ${counted(changes, "time")}.`),
    quiet("Each bar is a page, with the number of its main hand. The higher the bar, the surer that is. Stripes below it are ",
      "other hands on the page. A black line is a change of hand, and a dotted one lies beside a page that is under 80% sure."),
    blocks.map((block) => element("div", { className: "strip" }, block)),
  ];
}
