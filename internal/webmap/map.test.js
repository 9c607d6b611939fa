// Drives the map in a real browser, against a real server. SCREENSHOTS names a folder for pictures.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { validate } from "@readme/openapi-parser";
import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "pyro-map-"));
const program = join(folder, "pyro");
execFileSync("go", ["build", "-o", program, "../../cmd/pyro"], { cwd: import.meta.dirname });
const pyro = (...words) => execFileSync(program, [...words, "--dir", join(folder, "data")], { encoding: "utf8", stdio: "pipe" }).trim();
pyro("demo");

const server = spawn(program, ["serve", "--dir", join(folder, "data"), "--listen", "127.0.0.1:0", "--log-format", "json"]);
const site = await new Promise((resolve) => createInterface({ input: server.stderr }).on("line", (line) => JSON.parse(line).url && resolve(JSON.parse(line).url)));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--enable-unsafe-swiftshader"],
});
after(async () => {
  await browser.close();
  server.kill();
  await once(server, "exit");
  rmSync(folder, { recursive: true });
});

async function post(table, rows) {
  const response = await fetch(`${site}v1/tables/${encodeURIComponent(table)}/rows`, { method: "POST", body: JSON.stringify(rows) });
  assert.equal(response.status, 200, await response.text());
}

/** Opens a view. The test fails on any error in the console but those expected, and on any request to another host. */
async function open(t, view, expected = /^$/) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const problems = [];
  page.setDefaultTimeout(90_000);
  page.on("console", (message) => message.type() === "error" && !expected.test(message.text()) && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => /^(data|blob):/.test(request.url()) || request.url().startsWith(site) || problems.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(`${site}#${new URLSearchParams(view)}`);
  return page;
}

const viewOf = (page) => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
/** Waits until the view has a part, with another value than before. The browser reports a new URL some time after the input. */
const inView = (page, name, before = null) => page.waitForURL((url) => new URLSearchParams(url.hash.slice(1)).get(name) !== before, { waitUntil: "commit" });

/** Waits until a layer has drawn features that satisfy a test, and returns them. */
async function drawn(page, layer, wanted = (features) => features.length > 0) {
  for (const deadline = Date.now() + 90_000; Date.now() < deadline; await page.waitForTimeout(100)) {
    const features = await page.evaluate(async (layer) => {
      const { map } = await import("./map/map.js");
      return map.getLayer(layer) ? map.queryRenderedFeatures({ layers: [layer] }).slice(0, 50).map((f) => f.toJSON()) : [];
    }, layer);
    if (wanted(features)) return features;
  }
  assert.fail(`${layer} did not get there`);
}

/** Waits until the page shows the count that the command gives for the view. */
async function agreesWithTheCommand(page) {
  const flags = Object.entries(viewOf(page)).filter(([name]) => /^(bbox|circle|within|from|to|where)$/.test(name));
  const count = Number(pyro("query", "demo", "--count", ...flags.map(([name, value]) => `--${name}=${value}`)));
  assert.ok(count > 0);
  await page.locator("#count").getByText(count.toLocaleString("en"), { exact: true }).waitFor();
  return count;
}

async function drag(page, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 3 });
  await page.mouse.up();
}

async function photograph(page, name) {
  if (!process.env.SCREENSHOTS) return;
  await page.waitForTimeout(6000);
  await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

test("draws, slides, filters and downloads", async (t) => {
  const page = await open(t, {});
  await page.locator("#legend").waitFor();
  await drawn(page, "density");
  assert.equal(await agreesWithTheCommand(page), 1_000_000);

  await page.click("#draw-box");
  await drag(page, [720, 250], [880, 400]);
  await inView(page, "bbox");
  assert.ok((await agreesWithTheCommand(page)) < 1_000_000);

  await page.click("#draw-polygon");
  for (const corner of [[700, 300], [850, 220], [900, 380], [760, 450], [760, 450]]) await page.mouse.click(...corner);
  await inView(page, "within");
  await agreesWithTheCommand(page);

  await page.click("#draw-circle");
  await drag(page, [790, 330], [860, 330]);
  await inView(page, "circle");
  assert.equal(viewOf(page).within, undefined);
  await agreesWithTheCommand(page);
  await page.locator("#rows tbody tr").first().waitFor();
  await photograph(page, "area");

  await drag(page, [600, 750], [800, 750]);
  await inView(page, "from");
  const { from, to } = viewOf(page);
  await drag(page, [700, 750], [900, 750]);
  await inView(page, "from", from);
  assert.ok(viewOf(page).from > from);
  assert.equal(Date.parse(viewOf(page).to) - Date.parse(viewOf(page).from), Date.parse(to) - Date.parse(from));
  await page.fill("#where", "fare > 20");
  await page.press("#where", "Enter");
  await inView(page, "where");
  const count = await agreesWithTheCommand(page);

  const [download] = await Promise.all([page.waitForEvent("download"), page.click("text=CSV")]);
  assert.equal(download.suggestedFilename(), "demo.csv");
  assert.equal(readFileSync(await download.path(), "utf8").split("\n").length, count + 2);

  await page.reload();
  assert.equal(await agreesWithTheCommand(page), count);
  await page.check("#cover");
  await drawn(page, "cover-0");
  await page.check("#regions");
  await page.locator(".region").waitFor();
  await photograph(page, "insides");
});

test("shows a clicked row, its track and its moves, and keeps names as text", async (t) => {
  const markup = `<img src=x onerror="alert(1)">`;
  const fix = (lon, seconds) => ({ id: markup, time: new Date(Date.now() - 1000 * seconds), lon, lat: 52.5, [markup]: markup });
  await post(markup, [fix(13.39, 300), fix(13.4, 200), fix(13.41, 100)]);
  const page = await open(t, { table: markup, map: "13/52.5/13.4", bbox: "13.3,52.4,13.5,52.6" });
  await drawn(page, "points", (points) => points.length === 3);
  const { x, y, width, height } = await page.locator("#map").boundingBox();
  await page.mouse.click(x + width / 2 + 3, y + height / 2);
  await drawn(page, "track-1");
  assert.equal(await page.locator("#fields").getByText(markup).count(), 3);
  assert.match(await page.locator("#fields").innerText(), /lon\s+13.4\n/);
  assert.equal(await page.locator("#rows").getByText(markup).count(), 7);
  assert.equal(await page.locator("img[src=x]").count(), 0);

  const isAt = (lon) => ([van]) => Math.abs(van?.geometry.coordinates[0] - lon) < 1e-4;
  await page.check("#live");
  await drawn(page, "live-0", isAt(13.41));
  await post(markup, fix(13.42, 1));
  await drawn(page, "live-0", isAt(13.42));
  await photograph(page, "track");
});

test("says why a filter is refused", async (t) => {
  const page = await open(t, { table: "demo", map: "3/0/0", where: "fair > 1" }, /status of 40[04]/);
  await page.locator("#problem").getByText("fare").waitFor();
});

test("a page from another origin can neither read nor write", async (t) => {
  const other = createServer((_, response) => response.end("<p>another site")).listen(0, "127.0.0.1");
  await once(other, "listening");
  const page = await browser.newPage();
  t.after(() => Promise.all([page.close(), other.close()]));
  await page.goto(`http://127.0.0.1:${other.address().port}/`);
  const read = await page.evaluate(async (site) => {
    await fetch(`${site}v1/tables/planted/rows?time=now`, { method: "POST", mode: "no-cors", body: '{"lon":1,"lat":2}' }).catch(String);
    return fetch(`${site}v1/tables`).then((response) => response.text(), () => "refused");
  }, site);
  assert.equal(read, "refused");
  assert.doesNotMatch(pyro("table", "list"), /planted/);
});

test("the OpenAPI file is valid", async () => {
  const result = await validate(await (await fetch(`${site}v1/openapi.json`)).json());
  assert.ok(result.valid, JSON.stringify(result));
});

test("asks for a token, and sends it with tiles and downloads", async (t) => {
  const token = pyro("token", "create", "viewer", "--read", "demo");
  const page = await open(t, { table: "demo", map: "16/40.758/-73.9855", circle: "-73.9855,40.758,20m" }, /status of 401/);
  await page.fill("#token", token);
  await page.press("#token", "Enter");
  const count = await agreesWithTheCommand(page);
  await page.locator("#legend").waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("text=GeoJSON")]);
  assert.equal(JSON.parse(readFileSync(await download.path(), "utf8")).features.length, count);
  await photograph(page, "close");
});
