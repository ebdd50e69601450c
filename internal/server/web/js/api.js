// Calls the service's API.

/** @import {FieldError} from './types.js' */

/** A request that failed. Its status is 0 if nothing answered. */
export class ApiError extends Error {
  /** @param {number} status @param {string} message @param {FieldError[]} [fields] */
  constructor(status, message, fields = []) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

/** @typedef {URLSearchParams | Record<string, string>} Query */

/** @param {string} path @param {Query} [query] */
export function withQuery(path, query) {
  const search = String(new URLSearchParams(query));
  return search ? `${path}?${search}` : path;
}

/** @param {string} route @param {Query} [query] */
export const apiURL = (route, query) => withQuery(`/api/v1${route}`, query);

/** The path of a run's page, which is also its route in the API. @param {string} id */
export const runPath = (id) => `/runs/${encodeURIComponent(id)}`;

const lists = ['runs', 'arms', 'endpoints', 'engines', 'series', 'agents', 'errors', 'labels', 'allow_targets'];

/** The service may write an empty list as null. @param {string} text @returns {any} */
export const parse = (text) => JSON.parse(text, (key, value) => value ?? (lists.includes(key) ? [] : null));

/** @param {string} url @param {RequestInit} options */
async function request(url, options) {
  const response = await fetch(url, options).catch((error) => {
    throw options.signal?.aborted ? error : new ApiError(0, 'The service does not answer. Check that it is running, and that you can reach it.');
  });
  if (response.ok) return response;
  if (response.status === 401 && url !== apiURL('/session')) dispatchEvent(new Event('signedout'));
  const body = await response.json().catch(() => ({})); // a proxy's error is not JSON
  throw new ApiError(response.status, body.error ?? `The service answered with status ${response.status}.`, body.errors ?? []);
}

/** @param {string} url @param {AbortSignal} [signal] */
export const getText = async (url, signal) => (await request(url, { signal })).text();

/** @param {string} route @param {Query} [query] @param {AbortSignal} [signal] @returns {Promise<any>} */
export const get = async (route, query, signal) => parse(await getText(apiURL(route, query), signal));

/** @param {string} route @param {object} [body] @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function post(route, body = {}, signal) {
  const headers = { 'Content-Type': 'application/json' };
  const response = await request(apiURL(route), { method: 'POST', headers, body: JSON.stringify(body), signal });
  return parse(await response.text());
}

/** @param {string} route */
export const remove = (route) => request(apiURL(route), { method: 'DELETE' });

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
