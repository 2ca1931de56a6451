// Keeps the page up to date, and says so when the server cannot be reached.
import "./controls.js";
import "./filters.js";
import "./sending.js";
import { morph } from "./morph.js";
import { showSelection } from "./ticks.js";
import { setClock, showTimes } from "./times.js";

const page = document.getElementById("page");
const lost = document.getElementById("lost");
const refresh = () => htmx.trigger(page, "refresh");
const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 24;
const toEnd = (box) => (box.scrollTop = box.scrollHeight);

htmx.defineExtension("morph", {
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    const fresh = fragment.firstElementChild;
    const followed = [...target.querySelectorAll(".log")].filter(atEnd);
    if (fresh.dataset.now) setClock(fresh.dataset.now);
    showTimes(fresh);
    morph(target, fresh);
    followed.forEach(toEnd);
    showSelection();
    return [target];
  },
});

function poll() {
  const seconds = Number(page.dataset.every);
  if (!seconds) return;
  setTimeout(() => {
    if (!document.hidden) refresh();
    poll();
  }, seconds * 1000);
}

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  if (elt.matches("form")) return; // It reports its own failures.
  lost.hidden = xhr.status > 0 && xhr.status < 500;
  if (xhr.status >= 400 && xhr.status < 500) location.assign(xhr.responseURL); // Its page says what is wrong.
});
document.addEventListener("visibilitychange", () => document.hidden || !Number(page.dataset.every) || refresh());
document.addEventListener("click", ({ target }) => target.closest("[data-refresh]") && refresh());

setClock(page.dataset.now);
showTimes(document);
setInterval(() => document.hidden || showTimes(document), 500);
document.querySelectorAll(".log").forEach(toEnd);
for (const node of document.querySelectorAll(".graph [aria-current]")) {
  const { left, width } = node.getBoundingClientRect();
  node.closest(".graph").scrollLeft = left + width / 2 - innerWidth / 2;
}
poll();
