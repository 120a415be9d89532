// The view of a query and a hit: both scans, their heat, and the letter forms behind the score.
import { element, link, quiet, withQuery } from "./dom.js";
import { ask } from "./server.js";
import { Viewer } from "./viewer.js";
import { capitalized, odds } from "./words.js";

export async function pairView([id, hit], { region, part }, signal) {
  const pair = await ask(withQuery(`pages/${id}/pair/${hit}`, { region, part }), { signal });
  const viewer = new Viewer([id, hit], pair.sides);
  const scans = element("div", { className: "scans" }, viewer.panes.map((pane, side) => element("figure", {},
    element("figcaption", {}, side ? link(`page/${hit}`, {}, pair.sides[1].page) : link(`page/${id}`, { region }, pair.sides[0].page)), pane.frame)));

  // The first of two differing forms is the one that recurs. The query's always stands on the left.
  const details = (name, pairs) => element("div", { className: `forms ${name}` }, pairs.map((forms, number) => {
    const onclick = () => {
      viewer.show(forms);
      scans.scrollIntoView({ block: "nearest" });
    };
    const pictures = forms.map((form, at) => element("img", { src: form.picture, alt: "", className: at ? "" : "own" }));
    return element("button", { onclick, aria: { label: `Show ${name} form ${number + 1} in its place` } }, forms[0].sample ? pictures.reverse() : pictures);
  }));
  const zoom = (label, factor) => element("button", { onclick: () => viewer.zoomBy(factor) }, label);
  const heat = element("input", { id: "heat", type: "checkbox", checked: true, onchange: () => scans.classList.toggle("cold", !heat.checked) });

  return element("div", { id: "pair" },
    element("div", {},
      element("h2", {}, pair.isShort ? "There is too little writing to weigh this pair." : `${capitalized(odds(pair.evidence))}.`),
      element("p", { className: "row controls" }, link(`page/${id}`, { region }, "← All hits"), zoom("Zoom in", 1.5), zoom("Zoom out", 1 / 1.5),
        element("label", {}, heat, " Heat"), element("small", {}, "Red strokes speak most for one hand. The scale is the same for all pairs.")),
      scans),
    element("div", {},
      element("h3", {}, "The forms that are most alike"),
      quiet("The query is on the left. Choose a pair to see it in place. Even strangers share some forms."),
      details("shared", pair.shared),
      element("h3", {}, "The forms that differ most"),
      quiet("The framed form recurs in its sample. Beside it stands the nearest that the other has."),
      details("differing", pair.differing)));
}
