// Keys that work in every view.

import { h } from './dom.js';
import { navigate } from './router.js';
import { ask } from './widgets.js';

/** @param {string} selector @param {ParentNode | null} [within] */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within?.querySelectorAll(selector) ?? []]);

/** @param {number} step */
function move(step) {
  const links = all('.row-link');
  const at = links.findIndex((link) => link.closest('tr, li')?.contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, at + step))]?.focus();
}

function search() {
  if (location.pathname !== '/') navigate('/');
  all('[type=search]')[0]?.focus();
}

/** @type {[keys: string, what: string, action: () => void][]} */
const shortcuts = [
  ['/', 'Search the runs', search],
  ['j', 'Next row', () => move(1)],
  ['k', 'Previous row', () => move(-1)],
  ['x', 'Select the run, to compare it', () => all('[type=checkbox]', document.activeElement?.closest('tr') ?? null)[0]?.click()],
  ['c', 'Compare the selected runs', () => all('.selection a')[0]?.click()],
  ['n', 'New run', () => all('.top [href="/new"]')[0]?.click()],
  ['g r', 'Go to the runs', () => navigate('/')],
  ['g e', 'Go to the engines', () => navigate('/engines')],
  ['g a', 'Go to the agents', () => navigate('/agents')],
  ['?', 'Show these keys', showShortcuts],
];

export function showShortcuts() {
  const list = shortcuts.flatMap(([keys, what]) => [h('dt', {}, keys.split(' ').map((key) => h('kbd', {}, key))), h('dd', {}, what)]);
  ask('Keyboard shortcuts', h('dl', 'shortcuts', list), 'Close');
}

export function listenForShortcuts() {
  let previous = '';
  addEventListener('keydown', (event) => {
    const typing = document.activeElement?.matches('input:not([type=checkbox], [type=radio]), textarea, select');
    if (typing && event.key === 'Escape') all(':focus')[0]?.blur();
    if (typing || event.metaKey || event.ctrlKey || event.altKey || document.querySelector('dialog, .sign-in')) return;
    const found = shortcuts.find(([keys]) => keys === event.key || keys === `${previous} ${event.key}`);
    previous = event.key;
    if (!found) return;
    event.preventDefault();
    found[2]();
  });
}
