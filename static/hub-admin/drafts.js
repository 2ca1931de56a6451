// Keeps what was typed into a form while an action runs or its user signs in again, and puts it back afterwards.
// The draft stays in this tab, and never holds a password or a secret's value.
import { addRole } from "./site.js";

const form = document.querySelector("#definition:has([name=_opened]), #user_form:has([name=grants-0-role]), #token_form, #periodictask_form");
const notice = document.getElementById("draft");
const KEY = `draft of ${notice.dataset.user}`;
const answersPost = "posted" in notice.dataset; // Then the page already shows what was typed, still unsaved.
let edited = answersPost;
let leaving = false;

export function markEdited() {
  edited = true;
}

export function keepDraft(sent = false) {
  leaving = true;
  if (!edited) return;
  const secrets = [...form.querySelectorAll("[type=password], [data-secret]")];
  const omitted = ["csrfmiddlewaretoken", ...secrets.map((input) => input.name)];
  const entries = [...new FormData(form)].filter(([name]) => !omitted.includes(name));
  const lacksSecret = secrets.some((input) => input.value);
  sessionStorage.setItem(KEY, JSON.stringify({ path: location.pathname, entries, sent, lacksSecret }));
}

function fill(entries) {
  for (const [name] of entries) if (name.endsWith("-role") && !form.elements[name]) addRole();
  const values = new Map(entries);
  for (const input of form.querySelectorAll("input[name]:not([type=submit], [name=csrfmiddlewaretoken]), select")) {
    if (input.type === "checkbox" || input.type === "radio") input.checked = values.get(input.name) === input.value;
    else input.value = values.get(input.name) ?? "";
  }
}

async function restore(draft) {
  // The generated form has other fields for other values, so the server draws it.
  if (form.id === "definition") await (await import("./definition.js")).restore(draft.entries);
  else fill(draft.entries);
  edited = true;
  notice.querySelector("span").hidden = !draft.lacksSecret;
  notice.hidden = false;
}

const draft = JSON.parse(sessionStorage.getItem(KEY));
const here = form && draft?.path === location.pathname;
const saved = draft?.sent && document.querySelector(".messagelist .success");
if (here || saved) sessionStorage.removeItem(KEY);
if (here && !saved && !answersPost) restore(draft);

if (form) {
  form.addEventListener("input", markEdited);
  addEventListener("submit", (event) => {
    if (!event.defaultPrevented && event.target.id !== "logout-form") keepDraft(event.target === form);
  });
  addEventListener("beforeunload", (event) => edited && !leaving && event.preventDefault());
  notice.querySelector("button").addEventListener("click", () => {
    leaving = true;
    location.replace(location.href);
  });
}
