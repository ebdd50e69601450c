// Keeps the address and the view in step. All that a view shows is in its address, so any of them can be shared.

import { withQuery } from './api.js';

/** @param {string} url */
export function navigate(url) {
  history.pushState(null, '', url);
  dispatchEvent(new PopStateEvent('popstate'));
  scrollTo(0, 0);
}

/** Writes a view's state into the address, without a step in the history. @param {URLSearchParams} query */
export function remember(query) {
  history.replaceState(null, '', withQuery(location.pathname, query));
}

/** @param {string} name */
export function setTitle(name) {
  document.title = `${name} · loadline`;
}

/** Follows links to views without loading the page again. */
export function followLinks() {
  addEventListener('click', (event) => {
    const link = event.target instanceof Element && event.target.closest('a');
    if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    if (link.origin !== location.origin || link.hash || link.pathname.startsWith('/api/')) return;
    event.preventDefault();
    navigate(link.href);
  });
}
