import { field, part } from "./page.js";
import { view } from "./view.js";

/** @typedef {Record<string, string>} Parameters */
/** @typedef {{time: string, lon: number, lat: number, id: string | null} & Record<string, unknown>} Row */
/** @typedef {{name: string, zone: string, rows: number, first?: string, last?: string}} Table */

export const root = new URL("v1/tables", location.href).href;

/** @returns {Record<string, string>} */
export function credentials() {
  const token = sessionStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/**
 * @param {string} path within the chosen table
 * @param {Parameters} parameters
 */
export const address = (path, parameters = {}) => `${root}/${encodeURIComponent(view.get("table") ?? "")}${path}?${new URLSearchParams(parameters)}`;

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function call(url, options) {
  const response = await fetch(url, { ...options, headers: credentials() }).catch(() => Promise.reject(new Error("The server does not answer.")));
  if (response.ok) return response;
  const { error } = await response.json();
  if (response.status === 401) askForToken(error);
  throw new Error(error);
}

/** @param {string} why */
function askForToken(why) {
  const dialog = /** @type {HTMLDialogElement} */ (part("sign-in"));
  part("token-note").textContent = why;
  dialog.onsubmit = () => {
    sessionStorage.setItem("token", field("token").value.trim());
    location.reload();
  };
  dialog.showModal();
}

/**
 * Keeps an integer that a double cannot hold as it was written.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
const exactly = (_key, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? context?.source : value);

/**
 * @param {Parameters} parameters
 * @param {AbortSignal} signal
 * @param {string} [path]
 * @returns {Promise<any>}
 */
export async function ask(parameters, signal, path = "/query") {
  const response = await call(address(path), { method: "POST", body: JSON.stringify(parameters), signal });
  return JSON.parse(await response.text(), exactly);
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Table>}
 */
export const describe = async (signal) => (await call(address(""), { signal })).json();
