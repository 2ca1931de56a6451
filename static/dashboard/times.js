// Shows each <time> in the viewer's zone, and keeps ages and countdowns ticking by the server's clock.
const formats = Object.fromEntries(
  Object.entries({
    full: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" },
    dated: { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" },
    exact: { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 },
    clock: { weekday: "short", hour: "2-digit", minute: "2-digit" },
    title: { dateStyle: "full", timeStyle: "long" },
  }).map(([style, parts]) => [style, new Intl.DateTimeFormat(undefined, { ...parts, hourCycle: "h23" })]),
);
let skew = null;

export function setClock(serverTime) {
  const measured = Date.parse(serverTime) - Date.now();
  if (skew === null || Math.abs(measured - skew) > 1500) skew = measured; // Less than that is the network.
}

function roughly(seconds) {
  const parts = [];
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]]) {
    if (seconds >= size) parts.push(`${Math.floor(seconds / size)}${unit}`);
    seconds %= size;
  }
  return parts.slice(0, 2).join(" ") || "0s";
}

function describe(at, style) {
  const now = new Date(Date.now() + skew);
  const ahead = Math.ceil((at - now) / 1000);
  if (style === "countdown") return roughly(Math.max(0, ahead));
  if (style === "elapsed") return roughly(Math.max(0, -ahead));
  if (style === "relative") return ahead > 0 ? `in ${roughly(ahead)}` : ahead ? `${roughly(-ahead)} ago` : "now";
  return formats[style === "full" && at.getFullYear() !== now.getFullYear() ? "dated" : style].format(at);
}

export function showTimes(root) {
  for (const time of root.querySelectorAll("time[data-style]")) {
    const at = new Date(time.dateTime);
    const text = describe(at, time.dataset.style);
    if (time.textContent !== text) time.firstChild.data = text;
    time.title ||= formats.title.format(at);
  }
}
