// Drawing the area. The outline on the map is always made from the view's text, which is what the server gets.

import { feature, map, overlay } from "./map.js";
import { part } from "./page.js";
import { change, noShape, pick, shapeNames, whenChanged } from "./view.js";

/** @typedef {import("./lib/maplibre-gl.mjs").LngLat} LngLat */

const show = overlay(
  "area",
  { type: "fill", paint: { "fill-color": "#5cd6ff", "fill-opacity": 0.07 } },
  { type: "line", paint: { "line-color": "#5cd6ff", "line-width": 2 } },
);

/**
 * @param {number[]} circle longitude, latitude and metres
 */
function ringAround([lon, lat, meters]) {
  const { sin, cos, asin, atan2, PI } = Math;
  const [degree, angle, steps] = [PI / 180, meters / 6_371_008.8, 96];
  return Array.from({ length: steps + 1 }, (_, i) => {
    const bearing = (2 * PI * i) / steps;
    const sine = sin(lat * degree) * cos(angle) + cos(lat * degree) * sin(angle) * cos(bearing);
    return [lon + atan2(sin(bearing) * sin(angle) * cos(lat * degree), cos(angle) - sin(lat * degree) * sine) / degree, asin(sine) / degree];
  });
}

/** @param {Record<string, string>} shape */
function outline({ bbox, circle, within }) {
  const n = (bbox ?? circle ?? within)?.match(/-?[\d.]+/g)?.map(Number) ?? [];
  let ring = n.flatMap((lon, i) => (i % 2 ? [] : [[lon, n[i + 1]]]));
  if (bbox) ring = [[n[0], n[1]], [n[2], n[1]], [n[2], n[3]], [n[0], n[3]], [n[0], n[1]]];
  else if (circle) ring = ringAround(n);
  show(ring.length ? [feature({ type: "Polygon", coordinates: [ring] })] : []);
}
whenChanged(shapeNames, () => outline(pick(shapeNames)));

/** @param {number} degrees */
const short = (degrees) => Number(degrees.toFixed(6));

/** @type {Record<string, {hint: string, shape: (points: LngLat[]) => Record<string, string>}>} */
const tools = {
  box: {
    hint: "Drag from one corner to the other.",
    shape: ([a, b]) => ({ bbox: [Math.min(a.lng, b.lng), Math.min(a.lat, b.lat), Math.max(a.lng, b.lng), Math.max(a.lat, b.lat)].map(short).join() }),
  },
  circle: {
    hint: "Drag outwards from the centre.",
    shape: ([center, edge]) => ({ circle: `${short(center.wrap().lng)},${short(center.lat)},${Math.ceil(center.distanceTo(edge))}m` }),
  },
  polygon: {
    hint: "Click each corner, and the last one twice.",
    shape(points) {
      const turns = points[0].lng - points[0].wrap().lng;
      return { within: `POLYGON((${[...points, points[0]].map((p) => `${short(p.lng - turns)} ${short(p.lat)}`)}))` };
    },
  },
};

let tool = "";
/** @type {LngLat[]} */
let points = [];

export const isDrawing = () => tool !== "";

/** @param {string} name */
function takeUp(name) {
  [tool, points] = [name, []];
  for (const other in tools) part(`draw-${other}`).ariaPressed = String(other === tool);
  part("hint").textContent = tools[tool]?.hint ?? "";
  map.getCanvas().style.cursor = tool && "crosshair";
  map.dragPan[tool === "" || tool === "polygon" ? "enable" : "disable"]();
  outline(pick(shapeNames));
}

function finish() {
  change({ ...noShape, ...tools[tool].shape(points) });
  setTimeout(takeUp, 0, ""); // after the click that ends the drawing, which must pick no row
}

for (const name in tools) part(`draw-${name}`).onclick = () => takeUp(tool === name ? "" : name);
part("clear").onclick = () => change(noShape);
addEventListener("keydown", (event) => event.key === "Escape" && takeUp(""));
map.doubleClickZoom.disable();

map.on("mousedown", ({ lngLat }) => {
  if (tool && tool !== "polygon") points = [lngLat];
});
map.on("mousemove", ({ lngLat }) => {
  if (points.length) outline(tools[tool].shape([...points, lngLat]));
});
map.on("mouseup", ({ lngLat, point }) => {
  if (tool === "polygon" || points.length !== 1 || map.project(points[0]).dist(point) < 3) return;
  points.push(lngLat);
  finish();
});
map.on("click", ({ lngLat, point }) => {
  if (tool !== "polygon") return;
  const closes = [points.at(0), points.at(-1)].some((corner) => corner && map.project(corner).dist(point) < 6);
  if (!closes) points.push(lngLat);
  else if (points.length > 2) finish();
});
