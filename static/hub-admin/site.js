const inOwnZone = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" }); // Swedish writes ISO dates.
const [today] = inOwnZone.format(new Date()).split(" ");
for (const time of document.querySelectorAll("time[datetime]")) {
  time.title = time.textContent;
  time.textContent = inOwnZone.format(new Date(time.dateTime)).replace(today, "Today");
}

for (const button of document.querySelectorAll("[data-copies]")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    // The newer clipboard API is missing on a hub that is reached over plain HTTP.
    if (document.execCommand("copy")) button.textContent = "Copied";
  });
}

// A page sends one form. A second click would act again, and its answer would replace the first one's.
const RETRY_AFTER_MS = 30_000; // The user may have stopped the request.
let sentAt = -Infinity;
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.timeStamp - sentAt < RETRY_AFTER_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});
// The second click may also land on the next page's button.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.type === "submit" && !event.target.closest(".hub-rows")) event.preventDefault();
});
addEventListener("pageshow", () => (sentAt = -Infinity));

// Reloading a page that shows a token goes on to this address, and does not send the form again.
const onward = document.querySelector("[data-on-reload]");
if (onward) history.replaceState(null, "", onward.href);

export function addRole() {
  const rows = document.querySelectorAll(".hub-roles > div");
  const last = rows[rows.length - 1];
  const row = last.cloneNode(true);
  for (const input of row.querySelectorAll("[name]")) {
    input.name = input.name.replace(/\d+/, rows.length);
    if (input.type === "checkbox") input.checked = false;
    else input.value = "";
  }
  last.after(row);
  return row;
}
document.querySelector("[data-adds-role]")?.addEventListener("click", () => addRole().querySelector("select").focus());
