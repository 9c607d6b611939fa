// The count, the first rows and the downloads of what is selected.

import { address, ask, call, credentials } from "./api.js";
import { asText, latestOnly, make, number, part } from "./page.js";
import { change, filterNames, pick, shapeNames, view, whenChanged } from "./view.js";

const names = [...shapeNames, ...filterNames];
const links = part("downloads").querySelectorAll("a");

/** @param {import("./api.js").Row[]} rows */
function tableOf(rows) {
  const lines = rows.map((row) => {
    const line = make("tr", ...Object.values(row).map((value) => make("td", asText(value))));
    line.onclick = () => change({ row: `${row.lon},${row.lat},${row.time}` });
    return line;
  });
  return make("table", make("thead", make("tr", ...Object.keys(rows[0] ?? {}).map((name) => make("th", name)))), make("tbody", ...lines));
}

const showSelection = latestOnly(async (signal) => {
  const [selection, shown, began] = [pick(names), 50, performance.now()];
  const hasArea = shapeNames.some((name) => view.has(name));
  for (const link of links) link.href = address("/rows", { ...selection, format: link.dataset.format ?? "" });
  part("count").textContent = part("count-note").textContent = "";
  part("rows").hidden = true;
  const count = await ask({ ...selection, count: "true" }, signal);
  part("count").textContent = number(count);
  part("count-note").textContent = `${count === 1 ? "row" : "rows"} ${hasArea ? "in the area" : "anywhere"}, in ${Math.ceil(performance.now() - began)} ms`;
  if (!hasArea || count === 0) return;
  const list = tableOf(await ask({ ...selection, limit: String(shown) }, signal));
  part("rows").replaceChildren(list, count > shown ? Object.assign(make("p", `${shown} of ${number(count)}; a download has all.`), { className: "note" }) : "");
  part("rows").hidden = false;
});
whenChanged([...names, "rows"], showSelection);

// A link cannot carry a token, so with one the file is fetched first.
const fetchFile = latestOnly(async (signal, /** @type {HTMLAnchorElement} */ link) => {
  const href = URL.createObjectURL(await (await call(link.href, { signal })).blob());
  Object.assign(make("a"), { href, download: `${view.get("table")?.replace(/[^\p{L}\d]/gu, "_")}.${link.dataset.format}` }).click();
  URL.revokeObjectURL(href);
});
for (const link of links) {
  link.onclick = (event) => {
    if (!credentials().Authorization) return;
    event.preventDefault();
    fetchFile(link);
  };
}
