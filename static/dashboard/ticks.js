// Ticked rows. After Back a browser would restore them by position, which ticks other rows once the list has changed.
// So their forms have autocomplete off, and the ticks are kept by id in the history entry.
const boxes = (root = document) => [...root.querySelectorAll("form.bulk [name=id]")];
const tickedIds = (root) => boxes(root).filter((box) => box.checked).map((box) => box.value);

export function showSelection() {
  for (const form of document.querySelectorAll("form.bulk")) {
    const count = tickedIds(form).length;
    form.querySelector("output").value = count ? `${count} selected` : "";
    for (const button of form.querySelectorAll("button[name=action]")) button.disabled = !count;
    for (const all of form.querySelectorAll("[data-select-all]")) {
      all.checked = count > 0 && count === boxes(form).length;
      all.indeterminate = count > 0 && !all.checked;
    }
  }
}

document.addEventListener("change", ({ target }) => {
  if (!target.form?.matches(".bulk")) return;
  if (target.matches("[data-select-all]")) for (const box of boxes(target.form)) box.checked = target.checked;
  history.replaceState({ ticked: tickedIds() }, "");
  showSelection();
});
document.addEventListener("submit", (event) => event.defaultPrevented || history.replaceState(null, ""));
// A dialog that has acted on the ticked rows sends the page anew, and they must not come back ticked.
document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
  const next = xhr.getResponseHeader("HX-Redirect");
  if (next && !next.startsWith("/login/") && elt.matches("dialog form")) history.replaceState(null, "");
});

addEventListener("pageshow", () => {
  for (const box of boxes()) box.checked = history.state?.ticked.includes(box.value) ?? false;
  showSelection();
});
