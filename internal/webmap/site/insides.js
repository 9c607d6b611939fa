// How the store sees the map: the key ranges of a query, and the regions of a cluster.

import { address, ask, call } from "./api.js";
import { Marker } from "./lib/maplibre-gl.mjs";
import { map, overlay, visibleBox } from "./map.js";
import { latestOnly, make, number, part, roughly } from "./page.js";
import { pick, shapeNames, view, whenChanged } from "./view.js";

/** @typedef {GeoJSON.Feature<GeoJSON.MultiPolygon, Record<string, any>>} Area */

const palette = ["#5cd6ff", "#9dff7a", "#ffd45c", "#ff8ad8", "#a99bff", "#5dffd5", "#ff9d6b"];

/** @param {string} property */
const colourBy = (property) => ["match", ["%", ["get", property], palette.length], ...palette.flatMap((colour, i) => [i, colour]), "#fff"];

const setRegions = overlay(
  "regions",
  { type: "fill", paint: { "fill-color": colourBy("leader"), "fill-opacity": 0.18, "fill-antialias": false } },
  { type: "line", paint: { "line-color": colourBy("leader"), "line-opacity": 0.3 } },
);
const setCover = overlay(
  "cover",
  { type: "fill", paint: { "fill-color": colourBy("range"), "fill-opacity": ["case", ["get", "inside"], 0.3, 0.14] } },
  { type: "line", paint: { "line-color": colourBy("range"), "line-opacity": 0.8 } },
);

const showCover = latestOnly(async (signal) => {
  const shape = shapeNames.some((name) => view.has(name)) ? pick(shapeNames) : { bbox: visibleBox() };
  /** @type {Area[]} */
  const tiles = view.has("cover") ? (await ask(shape, signal, "/cover")).features : [];
  setCover(tiles);
  part("cover-note").textContent = tiles.length ? `${tiles[tiles.length - 1].properties.range + 1} ranges` : "";
});
whenChanged(["cover", "map", ...shapeNames], showCover);

/**
 * Returns a label in the middle of the largest part of a region that is on the screen.
 * @param {Area} region
 */
function label({ geometry, properties: { leader, followers, rows, load } }) {
  const [[west, south], [east, north]] = map.getBounds().toArray();
  let [largest, middle] = [0, /** @type {[number, number]} */ ([0, 0])];
  for (const [[low, , high]] of geometry.coordinates) {
    const [left, bottom, right, top] = [Math.max(low[0], west), Math.max(low[1], south), Math.min(high[0], east), Math.min(high[1], north)];
    const area = Math.max(0, right - left) * Math.max(0, top - bottom);
    if (area > largest) [largest, middle] = [area, [(left + right) / 2, (bottom + top) / 2]];
  }
  const text = leader ? `Led by server ${leader}; copies on ${followers.replaceAll(" ", ", ") || "no other"}\n${roughly(rows)} rows, ${number(load)} requests/s` : `${roughly(rows)} rows`;
  const element = Object.assign(make("div", text), { className: "region" });
  element.style.color = palette[leader % palette.length];
  return largest > 0 ? [new Marker({ element }).setLngLat(middle).addTo(map)] : [];
}

/** @type {Marker[]} */
let labels = [];
let timer = 0;

/** @type {() => Promise<void>} */
const showRegions = latestOnly(async (signal) => {
  clearTimeout(timer);
  /** @type {Area[]} */
  const regions = view.has("regions") ? (await (await call(address("/regions"), { signal })).json()).features : [];
  setRegions(regions);
  for (const old of labels) old.remove();
  labels = regions.flatMap(label);
  if (view.has("regions")) timer = window.setTimeout(showRegions, 2000);
});
whenChanged(["regions", "map"], showRegions);
