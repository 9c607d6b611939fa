// Helpers for the page. Whatever comes from a table is set as text, never as markup.

/** @param {string} id */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (part(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {...(Node | string)} children
 */
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/** @param {number} n */
export const roughly = (n) => n.toLocaleString("en", { notation: "compact" });

/** @param {unknown} value */
export const asText = (value) => (value === null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value));

/** @type {Map<unknown, string>} */
const problems = new Map();

/**
 * Returns a function that starts a job, and cancels the one that it started before. A failure is shown until the next success.
 * @template {unknown[]} Arguments
 * @param {(signal: AbortSignal, ...values: Arguments) => Promise<void>} job
 * @returns {(...values: Arguments) => Promise<void>}
 */
export function latestOnly(job) {
  let running = new AbortController();
  return async (...values) => {
    running.abort();
    const { signal } = (running = new AbortController());
    try {
      await job(signal, ...values);
      problems.delete(job);
    } catch (error) {
      if (signal.aborted) return;
      problems.set(job, error instanceof Error ? error.message : String(error));
    }
    const [first] = problems.values();
    Object.assign(part("problem"), { hidden: !first, textContent: first ?? "" });
  };
}
