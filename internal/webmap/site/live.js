// Each id's newest position on the screen, asked for every second.

import { ask } from "./api.js";
import { feature, overlay, visibleBox } from "./map.js";
import { latestOnly, number, part } from "./page.js";
import { announce, pick, view, whenChanged } from "./view.js";

const show = overlay("live", { type: "circle", paint: { "circle-color": "#5dffb0", "circle-radius": 4, "circle-stroke-color": "#0b0c12", "circle-stroke-width": 1.5 } });
const [interval, most, mostGliding] = [1000, 20_000, 2000];

/** @type {Map<string | null, import("./api.js").Row>} */
let before = new Map();
let [timer, frame] = [0, 0];

/** @param {import("./api.js").Row[]} rows */
function glideTo(rows) {
  const [origins, began] = [before, performance.now()];
  before = new Map(rows.map((row) => [row.id, row]));
  const moving = rows.some(({ id, lon, lat }) => origins.has(id) && (origins.get(id)?.lon !== lon || origins.get(id)?.lat !== lat));
  cancelAnimationFrame(frame);
  (function draw() {
    const left = moving && rows.length <= mostGliding ? Math.max(0, 1 - (performance.now() - began) / (0.9 * interval)) : 0;
    show(
      rows.map((row) => {
        const from = origins.get(row.id) ?? row;
        const west = ((from.lon - row.lon + 540) % 360) - 180; // the short way round
        return feature({ type: "Point", coordinates: [row.lon + left * west, row.lat + left * (from.lat - row.lat)] });
      }),
    );
    if (left > 0) frame = requestAnimationFrame(draw);
  })();
}

/** @type {() => Promise<void>} */
const refresh = latestOnly(async (signal) => {
  clearTimeout(timer);
  try {
    const rows = view.has("live") ? await ask({ ...pick(["where"]), latest: "true", bbox: visibleBox(), select: "id,lon,lat", limit: String(most) }, signal) : [];
    part("live-note").textContent = !view.has("live") ? "" : rows.length === most ? `the first ${number(most)}` : `${number(rows.length)} ids in view`;
    glideTo(rows);
  } finally {
    if (view.has("live") && !signal.aborted) timer = window.setTimeout(refresh, interval);
  }
});
whenChanged(["live", "where"], refresh);

// The rest of the page follows more slowly.
setInterval(() => view.has("live") && announce(["rows"]), 5 * interval);
