// The row that was clicked, and its id's track.

import { ask } from "./api.js";
import { isDrawing } from "./draw.js";
import { feature, map, overlay } from "./map.js";
import { asText, latestOnly, make, part } from "./page.js";
import { change, filterNames, pick, view, whenChanged } from "./view.js";

const show = overlay(
  "track",
  { type: "line", paint: { "line-color": "#0b0c12", "line-width": 4.5 } },
  { type: "line", paint: { "line-color": "#fff", "line-width": 1.8 } },
  { type: "circle", filter: ["==", ["geometry-type"], "Point"], paint: { "circle-color": "#5cd6ff", "circle-radius": 6, "circle-stroke-color": "#fff", "circle-stroke-width": 2 } },
);

const findRow = latestOnly(async (signal, /** @type {import("./lib/maplibre-gl.mjs").MapMouseEvent} */ { lngLat, point }) => {
  const [{ lng, lat }, reach] = [lngLat.wrap(), lngLat.distanceTo(map.unproject([point.x + 12, point.y]))];
  const near = { circle: `${lng},${lat},${reach}`, nearest: `${lng},${lat},1`, select: "time,lon,lat" };
  const live = view.has("live") ? await ask({ ...pick(["where"]), ...near, latest: "true" }, signal) : [];
  /** @type {import("./api.js").Row[]} */
  const [row] = live.length ? live : await ask({ ...pick(filterNames), ...near }, signal);
  change({ row: row ? `${row.lon},${row.lat},${row.time}` : null });
});
map.on("click", (event) => isDrawing() || findRow(event));
part("unpick").onclick = () => change({ row: null });

const showRow = latestOnly(async (signal) => {
  const [lon, lat, time] = view.get("row")?.split(",") ?? [];
  /** @type {import("./api.js").Row[]} */
  const [row] = time ? await ask({ ...pick(["where"]), bbox: `${lon},${lat},${lon},${lat}`, from: time, "order-by": "time", limit: "1" }, signal) : [];
  part("picked").hidden = !row;
  if (!row) return show();
  const here = feature({ type: "Point", coordinates: [row.lon, row.lat] });
  show([here]);
  part("fields").replaceChildren(...Object.entries(row).flatMap(([name, value]) => [make("dt", name), make("dd", asText(value))]));
  part("track-note").textContent = row.id ? "" : "The row has no id, and so no track.";
  if (!row.id) return;
  const halfADay = 12 * 36e5;
  const [from, to] = [-halfADay, halfADay].map((shift) => new Date(Date.parse(row.time) + shift).toISOString());
  const hasPeriod = view.has("from") && view.has("to");
  /** @type {GeoJSON.FeatureCollection} */
  const track = await ask({ from, to, ...(hasPeriod && pick(["from", "to"])), id: row.id, track: "true", format: "geojson" }, signal);
  show([...track.features, here]);
  part("track-note").textContent = `The line is this id's track ${hasPeriod ? "in the period" : "for 12 hours before and after"}.`;
});
whenChanged(["row", "from", "to"], showRow);
