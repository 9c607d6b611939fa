import { call, root } from "./api.js";
import "./density.js";
import "./insides.js";
import "./draw.js";
import "./live.js";
import "./row.js";
import "./selection.js";
import "./timeline.js";
import { field, latestOnly, make, part } from "./page.js";
import { announce, change, view } from "./view.js";

field("where").value = view.get("where") ?? "";
part("filter").onsubmit = (event) => {
  event.preventDefault();
  change({ where: field("where").value.trim() });
};

for (const name of ["live", "cover", "regions"]) {
  field(name).checked = view.has(name);
  field(name).onchange = () => change({ [name]: field(name).checked ? "on" : null });
}

await latestOnly(async (signal) => {
  /** @type {import("./api.js").Table[]} */
  const tables = await (await call(root, { signal })).json();
  if (tables.length === 0) throw new Error("There is no table yet. Run 'pyro demo', or import a file, and load this page again.");
  part("table").replaceChildren(...tables.map(({ name }) => Object.assign(make("option", name), { value: name })));
  // Nothing else of a view holds for another table.
  field("table").onchange = () => (location.hash = String(new URLSearchParams({ table: field("table").value })));

  const asked = view.get("table");
  const table = asked === null ? tables[0] : tables.find(({ name }) => name.toLowerCase() === asked.toLowerCase());
  field("table").value = table?.name ?? "";
  if (!table) throw new Error(`There is no table "${asked}" that you may read.`);
  document.title = `${table.name} · Pyro`;
  view.set("table", table.name);
  change({});
  announce(["table"]);
})();
