import assert from "node:assert/strict";
import pg from "pg";

const client = new pg.Client(process.argv[2]);
await client.connect();
const at = new Date("2024-05-01T01:02:03.004Z");
await client.query("BEGIN");
const written = await client.query("INSERT INTO vans (time, lon, lat, id, meta) VALUES ($1, $2, $3, $4, $5)", [at, 7.5, 8, "o'brien", { fuel: 1 }]);
await client.query("COMMIT");
assert.equal(written.rowCount, 1);
const { rows } = await client.query(
  "SELECT time, id, meta, speed, 1 AS one, ST_AsGeoJSON(geom)::json AS shape FROM vans WHERE id = ANY($1) AND ST_DWithin(geom, ST_Point($2, $3), $4)",
  [["o'brien", "a"], 7, 8, 0.5],
);
assert.deepEqual(rows, [{ time: at, id: "o'brien", meta: { fuel: 1 }, speed: null, one: 1, shape: { type: "Point", coordinates: [7.5, 8] } }]);
await assert.rejects(client.query("SELECT nothing FROM vans"), { code: "42703" });
await client.end();
console.log("ok");
