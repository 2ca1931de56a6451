// Runs before the page is drawn. The admin keeps its choice under the same key, so the two agree.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";

document.addEventListener("click", (event) => {
  if (!event.target.closest("[data-switch-theme]")) return;
  const root = document.documentElement;
  const [system, other] = matchMedia("(prefers-color-scheme: dark)").matches ? ["dark", "light"] : ["light", "dark"];
  root.dataset.theme = ["auto", system].includes(root.dataset.theme) ? other : "auto";
  localStorage.setItem("theme", root.dataset.theme);
});
