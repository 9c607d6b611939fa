// The histogram of time, on which a period is chosen.

import { ask, describe } from "./api.js";
import { field, latestOnly, make, number, part } from "./page.js";
import { change, pick, shapeNames, view, whenChanged } from "./view.js";

const units = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5, mo: 2629746e3, y: 31556952e3 };
const periods = "1s 5s 15s 1m 5m 15m 30m 1h 3h 6h 1d 1w 1mo 1y 10y 100y".split(" ").map((name) => ({
  name,
  length: parseInt(name) * units[/** @type {keyof typeof units} */ (name.replace(/\d+/, ""))],
}));
const mostBars = 200;
const width = 1000;

/** The times at the histogram's ends, and the length of a bar, in milliseconds. */
let [start, end, step] = [0, 1, 1];
let zone = "UTC";

/** @param {number} time */
const iso = (time) => new Date(time).toISOString().replace(".000", "");

/** @param {number} time */
const spell = (time) => new Date(time).toLocaleString("en-GB", { timeZone: zone, dateStyle: "medium", timeStyle: step < units.m ? "medium" : step < units.w ? "short" : undefined });

/** @param {number} time */
const xOf = (time) => Math.max(0, Math.min(width, (width * (time - start)) / (end - start)));

/** @returns {number[] | undefined} */
const chosen = () => (view.has("from") || view.has("to") ? [Date.parse(view.get("from") ?? iso(start)), Date.parse(view.get("to") ?? iso(end))] : undefined);

/** @param {number[] | undefined} period */
function showBrush(period) {
  const [from, to] = period?.every(Number.isFinite) ? period : [start, start];
  part("brush").setAttribute("x", String(xOf(from)));
  part("brush").setAttribute("width", String(Math.max(0, xOf(to) - xOf(from))));
  part("period").textContent = from < to ? `${spell(from)} to ${spell(to)} (${zone})` : `All time (${zone}). Drag below to choose a period.`;
  field("zoom-time").disabled = !period;
  field("all-time").disabled = !period && !view.has("span");
}
whenChanged(["from", "to"], () => showBrush(chosen()));

/**
 * @param {number[]} span
 * @param {AbortSignal} signal
 */
async function countOver([from, to], signal) {
  const period = periods.find(({ length }) => (to - from) / length <= mostBars) ?? periods[periods.length - 1];
  const last = Date.parse("9999-12-31T23:59:59Z");
  /** @type {{time: string, count: number}[]} */
  const groups = await ask({ ...pick([...shapeNames, "where"]), from: iso(from), to: iso(Math.min(to, last)), by: `time:${period.name}` }, signal);
  return { length: period.length, bars: groups.map(({ time, count }) => ({ time: Date.parse(time), count })) };
}

/**
 * Returns the span without the thousandth of the rows at either end, if a few wild clocks have stretched it.
 * @param {Awaited<ReturnType<typeof countOver>>} counted
 * @param {number[]} span
 */
function withoutStrays({ bars, length }, [from, to]) {
  const few = bars.reduce((sum, bar) => sum + bar.count, 0) / 1000;
  let [before, after] = [0, 0];
  const first = bars.find((bar) => (before += bar.count) > few);
  const last = bars.findLast((bar) => (after += bar.count) > few);
  return first && last && last.time + length - first.time < (to - from) / 8 ? [first.time, last.time + 1.05 * length] : undefined;
}

const showBars = latestOnly(async (signal) => {
  const table = await describe(signal);
  part("size").textContent = `${number(table.rows)} rows`;
  const zoomed = view.get("span")?.split("/").map(Date.parse);
  let span = zoomed ?? [Date.parse(table.first ?? iso(Date.now())), Date.parse(table.last ?? iso(Date.now())) + units.s];
  let counted = await countOver(span, signal);
  for (let tighter; !zoomed && (tighter = withoutStrays(counted, span)); ) {
    counted = await countOver((span = tighter), signal);
  }
  const { bars, length } = counted;
  [start, end, step, zone] = [Math.min(span[0], bars[0]?.time ?? Infinity), Math.max(span[1], (bars.at(-1)?.time ?? -Infinity) + length), length, table.zone];
  const most = Math.max(...bars.map((bar) => bar.count));
  const outlines = bars.map(({ time, count }) => `M${xOf(time)} 100v${-Math.max(1.5, (98 * count) / most)}H${xOf(time + 0.85 * step)}V100z`);
  part("bars").setAttribute("d", outlines.join(""));
  part("axis").replaceChildren(...[0, 0.5, 1].map((share) => make("span", spell(start + share * (end - start)))));
  showBrush(chosen());
});
whenChanged([...shapeNames, "where", "span", "rows"], showBars);

const histogram = part("histogram");

/** @param {PointerEvent} event */
function timeAt(event) {
  const { left, width } = histogram.getBoundingClientRect();
  return start + step * Math.round((Math.max(0, Math.min(1, (event.clientX - left) / width)) * (end - start)) / step);
}

histogram.onpointerdown = (down) => {
  const anchor = timeAt(down);
  const held = down.target === part("brush") ? chosen() : undefined;
  /** @param {PointerEvent} event */
  const periodAt = (event) => held?.map((time) => time + timeAt(event) - anchor) ?? [anchor, timeAt(event)].sort((a, b) => a - b);
  histogram.setPointerCapture(down.pointerId);
  histogram.onpointermove = (event) => showBrush(periodAt(event));
  histogram.onpointerup = (event) => {
    histogram.onpointermove = histogram.onpointerup = null;
    const [from, to] = periodAt(event);
    change(from < to ? { from: iso(from), to: iso(to) } : { from: null, to: null });
    showBrush(chosen());
  };
};
part("zoom-time").onclick = () => change({ span: chosen()?.map(iso).join("/") ?? null });
part("all-time").onclick = () => change({ span: null, from: null, to: null });
