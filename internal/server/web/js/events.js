// Follows a run's stream of events.

import { apiURL, get, parse, runPath } from './api.js';

/**
 * A hidden tab lets go of its stream, since a browser opens only six connections to a host.
 * Each new connection starts with `open`, and then repeats all that has happened.
 * @param {AbortSignal} signal
 * @param {string} id
 * @param {Record<'open' | 'lost' | 'run' | 'line' | 'progress' | 'figures', (data?: any) => void>} on
 */
export function watch(signal, id, on) {
  /** @type {EventSource | undefined} */
  let source;
  let timer = 0;

  function close() {
    clearTimeout(timer);
    source?.close();
  }

  function connect() {
    close();
    if (document.hidden) return;
    source = new EventSource(apiURL(`${runPath(id)}/events`));
    source.onopen = () => on.open();
    source.onerror = () => {
      close();
      on.lost();
      get(runPath(id), {}, signal).catch(() => {}); // a stream cannot tell that the session has ended, but this can
      timer = setTimeout(connect, 2000);
    };
    for (const name of /** @type {const} */ (['run', 'line', 'progress', 'figures'])) {
      source.addEventListener(name, (event) => on[name](parse(event.data)));
    }
  }

  document.addEventListener('visibilitychange', connect, { signal });
  signal.addEventListener('abort', close);
  connect();
}
