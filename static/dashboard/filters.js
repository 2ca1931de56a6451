// Filters live in the URL, which is what a refresh asks for. A form changes its own and leaves the others.
let typing;

function filter(event) {
  const { type, target } = event;
  const form = target.form ?? target;
  if (!form.matches(".filters")) return;
  if (type === "submit") event.preventDefault();
  if (type === "input" && target.value && target.matches("[data-whole]")) return; // Half a name would find nothing.
  const query = new URLSearchParams(location.search);
  for (const [name, value] of [...new FormData(form), ["page", ""], ["after", ""]]) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  history.replaceState(history.state, "", query.size ? `?${query}` : location.pathname);
  clearTimeout(typing);
  typing = setTimeout(() => htmx.trigger("#page", "refresh"), 150);
}

for (const type of ["input", "change", "submit"]) document.addEventListener(type, filter);
