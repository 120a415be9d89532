// The view of one sample: its page, its hand, and the search with it.
import { card, cards, colourOf, handLink } from "./cards.js";
import { element, go, link, quiet, waiting, withQuery } from "./dom.js";
import { moveForm, noteForm, outlineButton } from "./editing.js";
import { ask, exportButton, remembered } from "./server.js";
import { markableSheet } from "./sheet.js";
import { uploadsWith } from "./uploads.js";
import { capitalized, counted, odds, sureness } from "./words.js";

const DECISIONS = { match: "Match", none: "No match", unsure: "Unsure" };
const search = (id, region) => remembered(withQuery(`pages/${id}/search`, { region }));
const numbers = (text) => text?.split(",").map(Number);

function answerSection(answer, part, query, region) {
  const hit = (own, rank) => card(own, {
    href: withQuery(`#/pair/${query.id}/${own.id}`, { region, part }),
    lines: [`No. ${rank + 1}: ${answer.verdict ? capitalized(odds(own.evidence)) : "Too little writing to weigh"}`],
  });
  const writers = answer.writers.slice(0, 3).map((own) => `${own.writer} (${odds(own.evidence)})`);
  return element("section", { className: "answer" },
    part > 0 && element("h3", {}, "Another hand, outlined on the page"),
    answer.verdict
      ? element("h2", { className: `verdict ${answer.decision}` }, element("span", {}, DECISIONS[answer.decision]), " ", `${capitalized(answer.verdict.replace(/^unsure: /, ""))}.`)
      : element("h2", { className: "verdict" }, answer.warning),
    answer.verdict && quiet(`About ${counted(answer.letters, "letter")}. `, writers.length && `Likeliest writers: ${writers.join("; ")}.`),
    answer.hits.length && [
      element("p", { className: "row" }, exportButton(answer.export, "hits.csv"),
        element("small", {}, "The nearest samples. Each figure weighs that pair alone. A green frame would make a match by itself. Open one to see why.")),
      cards(answer.hits.slice(0, part ? 6 : undefined).map(hit)),
    ]);
}

function handsOnPage(query) {
  const line = (own) => element("li", { aria: { current: own.id === query.id } },
    link(`page/${own.id}`, {}, own === query.samples[0] ? "Main hand" : "Another hand"),
    own.hand && [": ", handLink(own.hand, own.handName), `, ${sureness(own.confidence)}`]);
  return query.samples.some((own) => own.hand || own.polygons.length) && element("ul", { id: "page-hands" }, query.samples.map(line));
}

export async function searchView([id], { region, at }, signal) {
  const [query, size] = await Promise.all([ask(`pages/${id}`, { signal }), ask(`pages/${id}/size`, { signal })]);
  const page = query.samples[0] ?? query;
  const marked = markableSheet(id, size, numbers(region), (box) => go(`page/${page.id}`, { region: box?.join() }));
  for (const own of query.samples) marked.outline(own.polygons, own.hand ? colourOf(own.hand) : "#d55e00");
  if (at) marked.point(numbers(at));

  const results = element("div", { id: "hits" }, waiting("Searching…"));
  search(id, region).then((answers) => {
    if (region || query.isUpload) for (const answer of answers) marked.outline(answer.polygons, "#d55e00");
    results.replaceChildren(...answers.map((answer, part) => answerSection(answer, part, query, region)));
  }, (error) => results.replaceChildren(element("h2", { className: "verdict failed", role: "alert" }, error.message)));

  const verdictOf = async (other) => (await search(other))[0].verdict ?? "too little writing";
  return element("div", { id: "search" },
    element("div", {},
      uploadsWith(id, verdictOf),
      element("h2", { id: "query-name" }, query.page),
      element("nav", { className: "pager", aria: { label: "Neighbouring pages" } },
        query.previous?.map((own) => link(`page/${own}`, {}, "← Previous page")), query.next?.map((own) => link(`page/${own}`, {}, "Next page →"))),
      handsOnPage(query), marked.sheet, marked.form,
      !query.isUpload && moveForm(region ? page.page : query.page, numbers(region), query.version),
      region && query.samples.slice(1).map((other) => outlineButton(other, numbers(region), query.version)),
      !query.isUpload && noteForm({ page: query.page }, query.note, query.version)),
    results);
}
