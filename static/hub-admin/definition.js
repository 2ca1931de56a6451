// The server draws the fields. This only spares the page load when a type is chosen or a row is added.
import { keepDraft, markEdited } from "./drafts.js";

const form = document.getElementById("definition");
const TYPED = "input:not([type=hidden]), select, textarea";
const PREVIEW_AFTER_MS = 200;
let drawing = Promise.resolve();
let previewing;

/** The fields as the server draws them for these entries, or null if the login has ended. */
async function draw(entries) {
  const body = new URLSearchParams(entries);
  body.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  const answer = await fetch(location.href, { method: "POST", body, redirect: "manual" });
  if (answer.type === "opaqueredirect" || answer.status === 403) return null;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("settings");
  if (!fresh) throw new Error(`the hub answered ${answer.status}`);
  return fresh;
}

export async function restore(entries) {
  const fresh = await draw([...entries, ["_restore", ""]]);
  document.getElementById("settings").replaceWith(fresh);
}

async function redraw(name, value) {
  markEdited();
  const fresh = await draw([...new FormData(form), [name, value]]);
  if (!fresh) {
    keepDraft();
    return location.replace(location.href);
  }
  const [old, page] = [document.getElementById("settings"), fresh.ownerDocument];
  for (const fold of old.querySelectorAll("details[open]")) page.getElementById(fold.id)?.setAttribute("open", "");
  for (const input of old.querySelectorAll(TYPED)) {
    const twin = page.getElementById(input.id);
    const property = input.type === "checkbox" ? "checked" : "value";
    if (twin?.type === input.type) twin[property] = input[property]; // It may have been typed meanwhile.
  }
  const focused = document.activeElement.id;
  old.replaceWith(fresh);
  document.getElementById(focused)?.focus();
}

function enqueue(name, value, afterwards) {
  drawing = drawing
    .then(() => redraw(name, value))
    .then(afterwards)
    .catch((error) => alert(`The form could not be updated: ${error.message}.`));
}

form.addEventListener("change", ({ target }) => {
  if (target.matches("[data-redraws]")) enqueue("_redraw", "");
});

async function preview() {
  const fresh = await draw([...new FormData(form), ["_redraw", ""]]);
  for (const shown of fresh?.querySelectorAll(".hub-preview") ?? []) {
    document.getElementById(shown.id)?.replaceChildren(...shown.childNodes);
  }
}

form.addEventListener("input", ({ target }) => {
  if (!target.closest(".hub-group")?.querySelector(":scope > .hub-field > .hub-preview")) return;
  clearTimeout(previewing);
  // A preview that fails is not worth interrupting the typing for.
  previewing = setTimeout(() => (drawing = drawing.then(preview).catch(console.warn)), PREVIEW_AFTER_MS);
});

form.addEventListener("submit", (event) => {
  const button = event.submitter;
  const rows = button?.closest(".hub-rows");
  if (!rows) return;
  event.preventDefault();
  enqueue(button.name, button.value, () => {
    const add = document.getElementById(rows.id)?.lastElementChild;
    const added = [...(add?.parentElement.querySelectorAll(":scope > .hub-row") ?? [])].at(-1);
    const opened = form.elements[`${button.value}:open`]?.nextElementSibling;
    const fresh = { _add: added, _open: opened }[button.name];
    if (fresh) fresh.querySelector(`${TYPED}, [name=_open]`).focus();
    else if (document.activeElement === document.body) add?.focus();
  });
});

async function suggest({ target }) {
  if (!target.list) return;
  const namespace = form.dataset.namespace || form.elements.namespace.value;
  const query = new URLSearchParams({ field: target.name, q: target.value, namespace });
  const answer = await fetch(`${form.dataset.suggest}?${query}`, { redirect: "manual" });
  if (!answer.ok) return;
  const { names } = await answer.json();
  if (document.activeElement.id === target.id && target.value === query.get("q")) {
    document.getElementById("suggestions").replaceChildren(...names.map((name) => new Option(name, name)));
  }
}
form.addEventListener("focusin", suggest);
form.addEventListener("input", suggest);

(form.querySelector("[aria-invalid]") ?? form.querySelector(".errorlist")?.parentElement.querySelector(TYPED))?.focus();
