// Names and notes are the user's text. They reach the page only as text nodes and properties, never as markup.
export const $ = (id) => document.getElementById(id);

// Children that are null, false or empty are left out, so that a condition can stand in their place.
export function element(tag, { style, aria, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  for (const [name, value] of Object.entries(aria ?? {})) made.setAttribute(`aria-${name}`, value);
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

export function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const quiet = (...children) => element("p", { className: "quiet" }, ...children);
export const waiting = (text) => element("p", { className: "waiting" }, text);

export function withQuery(path, values = {}) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given)}`.replaceAll("%2C", ",") : path;
}

export const link = (path, values, ...children) => element("a", { href: withQuery(`#/${path}`, values) }, ...children);
export const go = (path, values) => (location.hash = withQuery(`#/${path}`, values));
