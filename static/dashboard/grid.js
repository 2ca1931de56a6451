// The grid of days: it opens at its latest columns, selects whole rows and columns, and takes the arrow keys.
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const selecting = () => document.querySelector("#grid :checked");

for (const box of document.querySelectorAll("#grid .scrolls")) box.scrollLeft = box.scrollWidth;

document.addEventListener("click", (event) => {
  const picker = event.target.closest("[data-pick]");
  if (!picker || (picker.dataset.pick === "row" && !selecting())) return;
  event.preventDefault();
  const head = picker.closest("th");
  const rows = [...head.closest("table").tBodies[0].rows];
  const cells = picker.dataset.pick === "row" ? [...head.parentNode.cells] : rows.map((row) => row.cells[head.cellIndex]);
  const boxes = cells.flatMap((cell) => [...cell.querySelectorAll("input")]);
  const tick = boxes.some((box) => !box.checked);
  for (const box of boxes) box.checked = tick;
  if (boxes.length) document.getElementById("selecting").checked = true;
  boxes[0]?.dispatchEvent(new Event("change", { bubbles: true }));
});

// In the capturing phase, so that the fields are reset before others read the form.
document.addEventListener("change", ({ target }) => {
  if (target.id === "selecting" && !target.checked) for (const box of target.form.querySelectorAll("td input")) box.checked = false;
}, true);
document.addEventListener("input", ({ target }) => {
  for (const name of target.dataset.resets?.split(" ") ?? []) target.form.elements[name].value = "";
}, true);

document.addEventListener("keydown", (event) => {
  const cell = event.target.closest(".grid tbody td");
  if (!cell || !STEPS[event.key]) return;
  event.preventDefault();
  const [down, right] = STEPS[event.key];
  const { rows } = cell.closest("tbody");
  let [row, column] = [cell.parentNode.sectionRowIndex + down, cell.cellIndex + right];
  for (; column > 0 && rows[row]?.cells[column]; row += down, column += right) {
    const next = rows[row].cells[column].querySelector(event.target.localName);
    if (next) return next.focus();
  }
});
