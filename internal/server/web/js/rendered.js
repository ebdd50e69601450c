// Shows a report or a chart that the service has rendered. It is the one place where markup is parsed:
// the service has escaped its text, and the page's security policy lets nothing in it run or fetch.

import { ApiError, apiURL, getText } from './api.js';
import { h } from './dom.js';
import { debounce, load } from './load.js';

const theme = () => getText('/css/rendered.css');

/** A shadow root keeps the document's own styles in, and ours recolour it. @param {string[]} texts the document, and our styles */
function embed([markup, ours]) {
  const [, before, theirs, after] = markup.match(/^(.*?)<style>(.*?)<\/style>(.*)$/s) ?? ['', '', '', markup];
  const host = h('div', 'rendered');
  const root = host.attachShadow({ mode: 'open' });
  root.adoptedStyleSheets = [theirs, ours].map((css) => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(css);
    return sheet;
  });
  root.append(...new DOMParser().parseFromString(before + after, 'text/html').body.children);
  return host;
}

/** @param {AbortSignal} signal @param {string} route @param {URLSearchParams} [query] */
export function report(signal, route, query) {
  const url = apiURL(route, new URLSearchParams([...query ?? [], ['format', 'html']]));
  return load(signal, (attempt) => Promise.all([getText(url, attempt), theme()]), embed).element;
}

/**
 * A chart that is drawn at the width that it is shown at.
 * @param {AbortSignal} signal @param {string} route @param {Record<string, string>} query
 * @param {string} absent is said while there is nothing to draw
 */
export function chart(signal, route, query, absent) {
  const frame = h('div', 'chart');
  let width = 0;
  const { element, refresh } = load(signal, async (attempt) => {
    await new Promise(requestAnimationFrame); // by when it has a width
    width = frame.clientWidth;
    const svg = getText(apiURL(route, { ...query, format: 'svg', width: String(width) }), attempt).catch((error) => {
      if (error instanceof ApiError && [400, 409].includes(error.status)) return '';
      throw error;
    });
    return Promise.all([svg, theme()]);
  }, (texts) => h('div', 'card flush', texts[0] ? embed(texts) : h('p', 'absent soft', absent)));
  const resized = new ResizeObserver(debounce(signal, () => frame.isConnected && frame.clientWidth !== width && refresh()));
  resized.observe(frame);
  signal.addEventListener('abort', () => resized.disconnect());
  frame.append(element);
  return { element: frame, refresh };
}
