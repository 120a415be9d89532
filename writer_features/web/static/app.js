// Names and labels are the user's text: they reach the page only through textContent.
const $ = (id) => document.getElementById(id);
let query = null; // { id, page, size, region }
let latest = 0; // An answer to an earlier request must not replace a later one's.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tell(text, failed = false) {
  $("status").textContent = text;
  $("status").className = failed ? "error" : "";
}

async function ask(path, options) {
  const response = await fetch(`api/${path}`, options);
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.error ?? `The server answered ${response.status}.`);
  return body;
}

async function working(text, request, show) {
  const turn = ++latest;
  tell(text);
  try {
    const result = await request();
    if (turn !== latest) return;
    tell("");
    show(result);
  } catch (error) {
    if (turn === latest) tell(error.message, true);
  }
}

function view(name) {
  for (const button of document.querySelectorAll("nav button")) {
    const current = button.dataset.view === name;
    $(button.dataset.view).hidden = !current;
    button.setAttribute("aria-current", current);
    if (current) button.disabled = false;
  }
}

function card(page, onclick, ...lines) {
  const picture = element("img", { src: `api/pages/${page.id}/image?small=true`, alt: "", loading: "lazy" });
  const texts = [page.writer && `by ${page.writer}`, ...lines].filter(Boolean).map((line) => element("small", {}, line));
  return element("button", { className: page.convincing ? "card convincing" : "card", onclick }, picture, page.page, ...texts);
}

const pageCard = (page) => card(page, () => choose(page));

function listPages(start = 0) {
  const path = `pages?${new URLSearchParams({ containing: $("filter").value, start })}`;
  return working("", () => ask(path), ({ title, total, pages }) => {
    $("title").textContent = document.title = title;
    $("count").textContent = `${total} pages. Choose one to search with it.`;
    $("page-list")[start ? "append" : "replaceChildren"](...pages.map(pageCard));
    $("more").hidden = $("page-list").children.length >= total;
  });
}

function listHands() {
  return working("Grouping…", () => ask("hands"), (hands) => {
    $("hand-count").textContent = `${hands.length} ${hands.length === 1 ? "hand" : "hands"}. A named writer's pages stay together.`;
    $("hand-list").replaceChildren(...hands.flatMap((pages, index) => [
      element("h2", {}, `Hand ${index + 1} `, element("small", {}, pages.length === 1 ? "1 page" : `${pages.length} pages`)),
      element("div", { className: "cards" }, ...pages.map(pageCard)),
    ]));
  });
}

function upload(file) {
  const request = () => ask(`uploads?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
  return working("Reading…", request, (pages) => choose(pages[0], pages));
}

function choose(page, frames = [page]) {
  return working("Reading…", () => ask(`pages/${page.id}/size`), (size) => {
    query = { ...page, size };
    $("query-name").textContent = page.page;
    $("query-image").src = `api/pages/${page.id}/image`;
    $("frame-choice").hidden = frames.length < 2;
    $("frame").replaceChildren(...frames.map((frame, index) => new Option(index + 1, index, false, frame === page)));
    $("frame").onchange = () => choose(frames[$("frame").value], frames);
    view("search");
    $("region").reset();
  });
}

const onQuery = (path, more = {}) =>
  `pages/${query.id}/${path}?${new URLSearchParams({ ...(query.region && { region: query.region }), ...more })}`;

function search(region) {
  query.region = region;
  drawBox(region);
  for (const id of ["hits", "verdict", "writers"]) $(id).replaceChildren();
  $("export").hidden = true;
  return working("Searching…", () => ask(onQuery("search")), (answer) => {
    $("verdict").textContent = `${answer.verdict}. ${answer.warning ?? ""}`;
    const writers = answer.writers.slice(0, 4).map((hit) => hit.writer);
    $("writers").textContent = writers.length ? `Likeliest writers: ${writers.join(", ")}.` : "";
    Object.assign($("export"), { href: `api/${onQuery("hits.csv")}`, hidden: false });
    $("hits").replaceChildren(...answer.hits.map((hit, index) =>
      card(hit, () => openPair(hit), `${index + 1}. Score ${hit.score.toFixed(1)}${hit.convincing ? ", convincing" : ""}`)));
    $("verdict").focus();
  });
}

function openPair(hit) {
  const sides = [
    [query.page, onQuery("image"), onQuery(`heat/${hit.id}`)],
    [hit.page, `pages/${hit.id}/image`, onQuery(`heat/${hit.id}`, { on_hit: true })],
  ];
  $("pair").querySelectorAll("figure").forEach((figure, side) => {
    const [name, ...paths] = sides[side];
    figure.querySelector("figcaption").textContent = name;
    figure.querySelectorAll("img").forEach((image, layer) => {
      image.style.visibility = "hidden"; // Or the last pair's heat would lie over this one until it loads.
      image.onload = () => (image.style.visibility = "");
      image.src = `api/${paths[layer]}`;
    });
  });
  const shares = Object.entries(hit.shares).map(([name, share]) => `${name} ${share.toFixed(3)}`);
  $("shares").textContent = `Similarity ${hit.similarity.toFixed(3)} = ${shares.join(" + ")}`;
  $("pair").showModal();
}

function drawBox(region) {
  $("box").hidden = !region;
  region?.forEach((value, index) => {
    $("box").style[["left", "top", "width", "height"][index]] = `${(100 * value) / query.size[index % 2]}%`;
    $("region").elements[index].value = value;
  });
}

function pointOnQuery(event) {
  const frame = $("query-image").getBoundingClientRect();
  const shares = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
  return shares.map((share, axis) => Math.round(Math.min(Math.max(share, 0), 1) * query.size[axis]));
}

$("query").onpointerdown = (down) => {
  const start = pointOnQuery(down);
  const regionTo = (event) => {
    const end = pointOnQuery(event);
    return [...start.map((at, axis) => Math.min(at, end[axis])), ...start.map((at, axis) => Math.abs(at - end[axis]))];
  };
  $("query").setPointerCapture(down.pointerId);
  $("query").onpointermove = (event) => drawBox(regionTo(event));
  $("query").onpointerup = (event) => {
    $("query").onpointermove = $("query").onpointerup = null;
    const region = regionTo(event);
    if (Math.min(region[2], region[3]) >= 16) search(region);
    else drawBox(query.region);
  };
};
$("region").onsubmit = (event) => {
  event.preventDefault();
  search([...new FormData($("region")).values()].map(Number));
};
$("region").onreset = () => search(null);
$("zoom").oninput = () => $("pair").style.setProperty("--zoom", $("zoom").value);
$("filter").oninput = () => listPages();
$("more").onclick = () => listPages($("page-list").children.length);
$("file").onchange = () => $("file").files[0] && upload($("file").files[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files[0]) upload(event.dataTransfer.files[0]);
};
for (const button of document.querySelectorAll("nav button")) {
  button.onclick = () => {
    view(button.dataset.view);
    ({ pages: listPages, hands: listHands })[button.dataset.view]?.();
  };
}

view("pages");
listPages();
