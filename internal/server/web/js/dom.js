// Builds elements. A string only ever becomes text or an attribute's value, never markup.

/** @import {Child} from './types.js' */

/** @param {(Child | Child[])[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.flat().filter(Boolean));

/**
 * An attribute that is a function listens for the event of its name, and one that is false is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number | boolean | undefined | ((event: Event) => void)>} attributes or the classes alone
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? { class: attributes } : attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...present(children));
  return element;
}

/**
 * Replaces what an element holds. The keyboard's focus stays on the same link or control, if that is still there.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  /** @param {Element} e */
  const identity = (e) => [e.tagName, e.id, e.getAttribute('href'), e.getAttribute('value'), e.tagName === 'BUTTON' && e.textContent].join();
  const active = document.activeElement;
  const focused = active && active !== parent && parent.contains(active) && identity(active);
  parent.replaceChildren(...present(children));
  if (!focused) return;
  const successor = [...parent.querySelectorAll('a, button, input, summary')].find((e) => identity(e) === focused);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

const icons = {
  mark: 'M12 5a7 7 0 1 0 0 14a7 7 0 0 0 0-14M0 12h24',
  plus: 'M12 5v14M5 12h14',
  search: 'M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14M16 16l5 5',
  theme: 'M20 14.5A8 8 0 0 1 9.5 4A8 8 0 1 0 20 14.5z',
  leave: 'M10 4H5v16h5M15 8l4 4l-4 4M19 12H9',
  down: 'M6 9l6 6l6-6',
};

/** @param {keyof typeof icons} name */
export function icon(name) {
  const namespace = 'http://www.w3.org/2000/svg';
  const svg = document.createElementNS(namespace, 'svg');
  svg.setAttribute('viewBox', '0 0 24 24');
  svg.setAttribute('aria-hidden', 'true');
  svg.classList.add('icon');
  svg.appendChild(document.createElementNS(namespace, 'path')).setAttribute('d', icons[name]);
  return svg;
}
