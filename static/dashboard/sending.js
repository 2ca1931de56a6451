// Sends each form once, asks first where a button says so, and keeps what was typed when it cannot be sent.
const PATIENCE_MS = 5000; // After that a page that is still here can send again: its visitor may have stopped it.
let sentAt = -Infinity;

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.type !== "submit" || button.form?.method !== "post") return;
  const repeated = event.detail > 1 || performance.now() - sentAt < PATIENCE_MS;
  if (repeated || (button.dataset.confirm && !confirm(button.dataset.confirm))) event.preventDefault();
});
document.addEventListener("submit", (event) => {
  if (!event.defaultPrevented && event.target.method === "post") sentAt = performance.now();
});
addEventListener("pageshow", () => (sentAt = -Infinity));

function report(form, text) {
  form.querySelector(".unsent")?.remove();
  const notice = document.getElementById("unsent").content.firstElementChild.cloneNode(true);
  notice.querySelector("span").textContent = text;
  form.querySelector(".stack").prepend(notice);
}

// Signing in again, in another tab, changes the token.
document.addEventListener("htmx:configRequest", ({ detail: { verb, formData } }) => {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
  if (verb === "post" && token) formData.set("csrfmiddlewaretoken", token);
});

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { elt, xhr } = event.detail;
  if (!xhr.getResponseHeader("HX-Redirect")) return;
  const form = elt.matches("form") ? elt : document.querySelector("dialog[open] form");
  if (form && xhr.getResponseHeader("HX-Redirect").startsWith("/login/")) {
    report(form, "You have been signed out. Sign in in another tab, then send this again.");
    event.preventDefault();
  } else if (form && form !== elt) event.preventDefault(); // A refresh must not close the dialog.
  else sentAt = performance.now();
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  if (!elt.matches("form") || (xhr.status > 0 && xhr.status < 400)) return;
  const cause = new DOMParser().parseFromString(xhr.responseText, "text/html").getElementById("cause")?.textContent;
  const refused = xhr.status >= 400 && xhr.status < 500;
  report(elt, (refused && cause) || "The hub did not answer, so this may not have been done. What you typed is kept; try again.");
});
