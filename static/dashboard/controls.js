// Dialogs, copy buttons, and the key that jumps to the search.
import { showTimes } from "./times.js";

const dialog = document.getElementById("dialog");

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (!dialog.contains(target)) return;
  showTimes(dialog);
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("input:not([type=hidden]), select")?.focus();
  dialog.querySelector("[aria-invalid], [data-result]")?.focus();
});
dialog.addEventListener("close", () => dialog.replaceChildren()); // It may have held a token.

function copy(button) {
  getSelection().selectAllChildren(button.closest(".copyable").querySelector("pre"));
  document.execCommand("copy"); // Unlike navigator.clipboard, this also works on plain HTTP.
  const label = button.querySelector("span");
  label.textContent = "Copied";
  document.getElementById("spoken").textContent = "Copied.";
  setTimeout(() => (label.textContent = "Copy"), 1500);
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button, a");
  if (button?.matches("[data-copy]")) copy(button);
  if (button?.matches("[data-dismiss]")) button.closest(".notice").remove();
  if (button?.matches("[data-close]") && dialog.open) {
    event.preventDefault();
    dialog.close();
  }
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input:not([type=checkbox]), textarea, select")) return;
  event.preventDefault();
  search.focus();
});
