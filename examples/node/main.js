// Writes rows to a Pyro server in both forms, and reads them back.
//
//   npm ci && npm start
//
// PYRO_SERVER is the address, PYRO_TOKEN a token that may write the table "node_vans", and PYRO_TLS_CA the
// certificate to trust. A plain `pyro serve` needs none of them.
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { checkServerIdentity } from "node:tls";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

/**
 * The parts of pyro.proto that are used here. An int64 arrives as a string, since a number could not hold every one.
 * @typedef {{seconds: string, nanos: number}} Timestamp
 * @typedef {{time: Timestamp, lon: number, lat: number, id: string, attrs: Record<string, {float?: number}>}} Row
 * @typedef {{name: string, type: string, values: Buffer, nulls?: Buffer, lengths?: Buffer}} Column
 * @typedef {{rows: Row[], batch: {rows: number, columns: Column[]} | null}} QueryResponse
 * @typedef {{count: {count: string} | null, last: boolean, error: {code: number, message: string} | null}} Reply
 */

const address = process.env.PYRO_SERVER || "127.0.0.1:7654";
const { PYRO_TOKEN: token, PYRO_TLS_CA: ca } = process.env;
const table = "node_vans";

// Only loopback goes without TLS, so that a token never crosses a network in the clear.
const host = new URL(`https://${address}`).hostname.replace(/^\[|\]$/g, "");
const plain = !ca && /^(localhost|127(\.\d+){3}|::1)$/.test(host);
const credentials = plain
  ? grpc.credentials.createInsecure()
  : grpc.credentials.createSsl(ca ? readFileSync(ca) : null, null, null, {
      checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
    });
// grpc-js sends the host as the TLS server name, and Node.js refuses an IP address there. So an address gets a
// stand-in name, while the certificate is still checked against the address, above.
const options = !plain && isIP(host) ? { "grpc.ssl_target_name_override": "pyro.invalid" } : {};
const headers = new grpc.Metadata();
if (token) headers.set("authorization", `Bearer ${token}`);

const proto = loadSync(`${import.meta.dirname}/../../api/pyro/v1/pyro.proto`, { longs: String, enums: String, defaults: true });
const Store = grpc.makeClientConstructor(/** @type {grpc.ServiceDefinition} */ (proto["pyro.v1.Store"]), "Store");
const store = new Store(address, credentials, options);
const soon = () => ({ deadline: Date.now() + 10_000 });

/** @param {object} request A WriteRequest. */
function write(request) {
  return new Promise((resolve, reject) => {
    store.Write({ table, ...request }, headers, soon(), (/** @type {Error | null} */ err) => (err ? reject(err) : resolve(null)));
  });
}

/**
 * A loop over the result throws unless the stream ends with OK.
 * @param {object} request A QueryRequest.
 * @returns {AsyncIterable<QueryResponse>}
 */
function query(request) {
  return store.Query({ table, ...request }, headers, soon());
}

/**
 * @param {string} time
 * @returns {Timestamp}
 */
function timestamp(time) {
  const ms = Date.parse(time);
  const seconds = Math.floor(ms / 1000);
  return { seconds: String(seconds), nanos: (ms - seconds * 1000) * 1e6 };
}

/**
 * Typed arrays have the machine's byte order, which is little-endian on x86 and ARM.
 * @param {ArrayBufferView} array
 */
function bytes(array) {
  return Buffer.from(array.buffer, array.byteOffset, array.byteLength);
}

/**
 * Returns a column's values. A received buffer may be unaligned, so a typed array cannot be laid over it.
 * @param {Column} column
 * @param {number} rows
 */
function decode({ type, values, nulls, lengths }, rows) {
  let end = 0;
  return Array.from({ length: rows }, (_, i) => {
    if (nulls?.[i]) return null;
    switch (type) {
      case "TYPE_FLOAT":
        return values.readDoubleLE(8 * i);
      case "TYPE_INT":
        return values.readBigInt64LE(8 * i);
      case "TYPE_BOOL":
        return values.readBigInt64LE(8 * i) === 1n;
      case "TYPE_TIMESTAMP":
        return new Date(Number(values.readBigInt64LE(8 * i) / 1000n)).toISOString();
      default: // text or JSON
        return values.toString("utf8", end, (end += lengths?.readUInt32LE(4 * i) ?? 0));
    }
  });
}

try {
  // The second write repeats the first one's key, as a retry would, and so adds nothing.
  const writer = crypto.randomUUID();
  /** @type {Row[]} */
  const rows = [{ time: timestamp("2025-06-02T08:00:00Z"), lon: 13.405, lat: 52.52, id: "van-1", attrs: { speed: { float: 31.5 } } }];
  await write({ rows, key: { writer, seq: 1 } });
  await write({ rows, key: { writer, seq: 1 } });

  const times = ["2025-06-02T08:01:00Z", "2025-06-02T08:02:00Z"];
  const ids = ["van-2", "vélo-3"];
  /** @type {Column[]} */
  const columns = [
    { name: "time", type: "TYPE_TIMESTAMP", values: bytes(BigInt64Array.from(times, (t) => BigInt(Date.parse(t)) * 1000n)) },
    { name: "lon", type: "TYPE_FLOAT", values: bytes(Float64Array.of(13.401, 2.352)) },
    { name: "lat", type: "TYPE_FLOAT", values: bytes(Float64Array.of(52.521, 48.857)) },
    { name: "id", type: "TYPE_TEXT", values: Buffer.from(ids.join("")), lengths: bytes(Uint32Array.from(ids, (id) => Buffer.byteLength(id))) },
    { name: "speed", type: "TYPE_FLOAT", values: bytes(Float64Array.of(12, 0)), nulls: Buffer.of(0, 1) },
  ];
  await write({ batch: { rows: 2, columns }, key: { writer, seq: 2 } });

  for await (const { rows } of query({ selection: { circle: { lon: 13.4, lat: 52.52, meters: 500 } } })) {
    for (const { id, time, lon, lat, attrs } of rows) {
      const when = new Date(Number(time.seconds) * 1000 + time.nanos / 1e6);
      console.log(`row: ${id} ${when.toISOString()} ${lon} ${lat} ${attrs.speed?.float ?? null}`);
    }
  }

  for await (const { batch } of query({ columns: ["id", "time", "speed"], batches: true })) {
    if (!batch) continue;
    const values = batch.columns.map((column) => decode(column, batch.rows));
    for (let i = 0; i < batch.rows; i++) console.log("batch:", ...values.map((column) => String(column[i])));
  }

  // A real program keeps a session open, and sends the next call after each reply that is marked last.
  /** @type {grpc.ClientDuplexStream<object, Reply>} */
  const session = store.Session(headers, soon());
  session.write({ count: { table } });
  for await (const { count, last, error } of /** @type {AsyncIterable<Reply>} */ (session)) {
    if (error) throw new Error(`${grpc.status[error.code]}: ${error.message}`);
    console.log(`session: ${count?.count} rows`);
    if (last) session.end();
  }
} catch (err) {
  console.error(Error.isError(err) ? err.message : err);
  process.exitCode = 1;
} finally {
  store.close();
}
