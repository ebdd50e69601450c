// Fills an element from the service: a placeholder first, then the data, or else what went wrong.

/** @import {Child} from './types.js' */
import { ApiError, messageOf } from './api.js';
import { fill, h } from './dom.js';
import { capital } from './format.js';
import { button, notice, placeholder } from './widgets.js';

/**
 * @template T
 * @param {AbortSignal} signal ends the loading for good
 * @param {(signal: AbortSignal) => Promise<T>} fetchData
 * @param {(data: T) => Child | Child[]} draw is called again only when the data has changed
 * @param {number} [everyMs] keeps it fresh while the tab is visible
 */
export function load(signal, fetchData, draw, everyMs) {
  const problem = h('div', 'problem');
  const content = h('div', 'stack', placeholder());
  let latest = new AbortController();
  let shown = '';
  let timer = 0;

  async function refresh() {
    latest.abort();
    clearTimeout(timer);
    latest = new AbortController();
    const attempt = AbortSignal.any([signal, latest.signal]);
    try {
      const data = await fetchData(attempt);
      if (attempt.aborted) return;
      const text = JSON.stringify(data);
      if (text !== shown) fill(content, draw(data));
      shown = text;
      content.classList.remove('stale');
      fill(problem);
    } catch (error) {
      if (attempt.aborted) return;
      if (!shown) fill(content);
      content.classList.add('stale');
      const title = error instanceof ApiError && error.status === 404 ? 'Not found' : shown ? 'This is out of date' : 'This could not be loaded';
      const message = capital(messageOf(error));
      if (!problem.textContent?.includes(message)) fill(problem, notice('bad', title, message, button('Try again', refresh)));
    }
    if (everyMs) timer = setTimeout(() => document.hidden || refresh(), everyMs);
  }

  if (everyMs) document.addEventListener('visibilitychange', () => document.hidden || refresh(), { signal });
  refresh();
  return { element: h('div', 'stack', problem, content), refresh };
}

/** Delays an action until its calls pause. @param {AbortSignal} signal @param {() => void} action */
export function debounce(signal, action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || action(), 250);
  };
}
