// Writes site/lib from the npm packages, or with --check says whether it is current.
// The files are in the repository so that "go install" needs no Node.js.

import { readFileSync, writeFileSync } from "node:fs";
import { mesh } from "topojson-client";

/** @param {string} path */
const read = (path) => readFileSync(new URL(`node_modules/${path}`, import.meta.url), "utf8");

/** @param {string} name */
const built = (name) => read(`maplibre-gl/dist/${name}`).replace(/\n\/\/# sourceMappingURL=.*/, "");

/** Natural Earth's coasts and borders, cut where they cross 180. */
function borders() {
  const world = JSON.parse(read("world-atlas/countries-110m.json"));
  /** @type {number[][][]} */
  const lines = [];
  for (const line of mesh(world, world.objects.countries).coordinates) {
    for (const [i, point] of line.entries()) {
      if (i === 0 || Math.abs(point[0] - line[i - 1][0]) > 180) lines.push([]);
      lines[lines.length - 1].push(point.map((degrees) => Number(degrees.toFixed(2))));
    }
  }
  return JSON.stringify({ type: "MultiLineString", coordinates: lines.filter((line) => line.length > 1) });
}

const files = {
  "maplibre-gl.mjs": built("maplibre-gl.mjs"),
  "maplibre-gl-worker.mjs": built("maplibre-gl-worker.mjs"),
  "maplibre-gl.css": built("maplibre-gl.css"),
  "maplibre-gl.d.mts": 'export * from "maplibre-gl";\n',
  "maplibre-gl-LICENSE.txt": read("maplibre-gl/LICENSE.txt"),
  "borders.json": borders(),
  "borders-LICENSE.txt": `Made with Natural Earth, which is in the public domain, by way of the package world-atlas:\n\n${read("world-atlas/LICENSE")}`,
};

for (const [name, content] of Object.entries(files)) {
  const path = new URL(`site/lib/${name}`, import.meta.url);
  if (!process.argv.includes("--check")) writeFileSync(path, content);
  else if (readFileSync(path, "utf8") !== content) throw new Error(`site/lib/${name} is out of date; run: node libraries.js`);
}
