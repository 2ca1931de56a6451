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
