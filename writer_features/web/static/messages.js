// Progress and errors. They stay in view, wherever the page is scrolled to.
import { $ } from "./dom.js";

export function tell(text) {
  $("status").textContent = text;
}

export function complain(error) {
  if (error.name === "AbortError") return;
  $("error").firstChild.textContent = error.message;
  $("error").hidden = false;
}

export function clearError() {
  $("error").hidden = true;
}

$("error").lastChild.onclick = clearError;
