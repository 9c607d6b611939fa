// The table's rows, as vector tiles, and their legend.

import { address, ask } from "./api.js";
import { map, visibleBox } from "./map.js";
import { latestOnly, make, part, roughly } from "./page.js";
import { filterNames, pick, view, whenChanged } from "./view.js";

const ramp = ["#2a1252", "#6a176e", "#b2325a", "#ed6925", "#fbb61a", "#fcffc4"];
part("ramp").style.background = `linear-gradient(to right, ${ramp})`;

/** The count that has the brightest colour. */
let brightest = 100;

/** @returns {import("./lib/maplibre-gl.mjs").ExpressionSpecification} */
const colours = () => ["interpolate", ["linear"], ["ln", ["get", "count"]], ...ramp.flatMap((colour, i) => [(Math.log(brightest) * i) / (ramp.length - 1), colour])];

/** @param {string} tiles */
function addRows(tiles) {
  const below = map.getLayersOrder()[1];
  map.addSource("rows", { type: "vector", tiles: [tiles], maxzoom: 22 });
  map.addLayer({ id: "density", type: "fill", source: "rows", "source-layer": "density", paint: { "fill-color": colours(), "fill-antialias": false } }, below);
  map.addLayer(
    {
      id: "points",
      type: "circle",
      source: "rows",
      "source-layer": "points",
      paint: { "circle-color": ramp[3], "circle-opacity": 0.8 },
    },
    below,
  );
}

let shown = "";

// Cells beside points would leave seams, so all tiles on the screen are asked for the same.
const showRows = latestOnly(async (signal) => {
  const few = 8000;
  const inView = await ask({ ...pick(filterNames), bbox: visibleBox(), count: "true", limit: String(few) }, signal);
  const tiles = address("/tiles/{z}/{x}/{y}.mvt", { ...pick(filterNames), select: "lon,lat", "max-points": String(inView < few ? 4 * few : 0) });
  /** @type {import("./lib/maplibre-gl.mjs").VectorTileSource | undefined} */
  const source = map.getSource("rows");
  if (!source) addRows(tiles);
  else if (tiles !== shown || view.has("live")) source.setTiles([tiles]);
  map.setPaintProperty("points", "circle-radius", inView < 200 ? 4.5 : inView < 2000 ? 2.8 : 1.8);
  shown = tiles;
});
whenChanged([...filterNames, "map", "rows"], showRows);

map.on("idle", () => {
  if (!map.getSource("rows")) return;
  /** @param {number} least */
  const above = (least) => map.querySourceFeatures("rows", { sourceLayer: "density", filter: [">", ["get", "count"], least] });
  const bright = above(brightest / 10);
  const most = (bright.length ? bright : above(0)).reduce((sofar, cell) => Math.max(sofar, cell.properties.count), 0);
  const next = 2 ** Math.max(3, Math.round(Math.log2(most)));
  if (most > 0 && next !== brightest) {
    brightest = next;
    map.setPaintProperty("density", "fill-color", colours());
  }
  const equator = 40_075_017;
  const meters = (equator * Math.cos((map.getCenter().lat * Math.PI) / 180)) / 2 ** (Math.floor(map.getZoom()) + 7);
  part("legend").hidden = most === 0;
  part("legend-title").textContent = `Rows in a cell of ${meters < 1000 ? `${Number(meters.toPrecision(2))} m` : `${Number((meters / 1000).toPrecision(2))} km`}`;
  part("ticks").replaceChildren(...[0, 1 / 3, 2 / 3, 1].map((share) => make("span", roughly(Math.round(brightest ** share)))));
});

/** Moves the map to where nine tenths of the rows are, since real tables have strays at 0,0. */
const frameRows = latestOnly(async (signal) => {
  let box = [-180, -90, 180, 90];
  for (const size of [2, 0.1, 0.005]) {
    if (Math.max(box[2] - box[0], box[3] - box[1]) > 200 * size) break;
    /** @type {{lon: number, lat: number, count: number}[]} */
    const cells = await ask({ bbox: box.join(), by: `grid:${size}`, "order-by": "count desc" }, signal);
    if (cells.length === 0) return;
    let left = 0.9 * cells.reduce((sum, cell) => sum + cell.count, 0);
    box = [180, 90, -180, -90];
    for (const { lon, lat, count } of cells) {
      if (left <= 0) break;
      left -= count;
      box = [Math.min(box[0], lon), Math.min(box[1], lat), Math.max(box[2], lon + size), Math.max(box[3], lat + size)];
    }
  }
  const [west, south, east, north] = box;
  map.fitBounds([west, Math.max(south, -85), east, Math.min(north, 85)], { padding: 60, maxZoom: 14, animate: false });
});
whenChanged([], () => view.has("map") || frameRows());
