// The small parts that views share.

/** @import {Child, Progress, Run, Tone} from './types.js' */
import { fill, h } from './dom.js';
import { capital, date, duration } from './format.js';

/** @param {string} label @param {(event: Event) => void} click @param {string} [look] */
export const button = (label, click, look = '') => h('button', { type: 'button', class: `button ${look}`, click }, label);

/** @param {string} label @param {string} href @param {string} [look] */
export const linkButton = (label, href, look = '') => h('a', { href, class: `button ${look}` }, label);

/** @param {string} text @param {Tone} [tone] */
export const badge = (text, tone = '') => h('span', `badge ${tone}`, text);

/** @param {string} text */
export const tag = (text) => h('span', 'tag', text);

/** @type {Record<string, Tone>} */
const tones = { RUNNING: 'busy', WAITING: 'warn', MEASURED: 'good', FAILED: 'bad', BLOCKED: 'bad', INVALID: 'bad' };

/** A measured run has the report's own verdict, which knows of its doubts. @param {Run} run */
export function stateBadge({ state, standing }) {
  const verdict = state === 'MEASURED' && standing?.text ? standing : { text: state, tone: tones[state] };
  return badge(capital(verdict.text.toLowerCase()), verdict.tone);
}

/** @param {string} at */
export const time = (at) => h('time', { datetime: at, title: new Date(at).toString() }, date(at));

/** @param {Child} title @param {Child | Child[]} about @param {Child[]} actions */
export const heading = (title, about, ...actions) =>
  h('header', 'heading', h('div', {}, h('h1', {}, title), h('div', 'about', about)), h('div', 'actions', actions));

/** @param {Tone} tone @param {string} title @param {Child | Child[]} text @param {Child} [action] */
export const notice = (tone, title, text, action) =>
  h('div', { class: `notice ${tone}`, role: tone === 'bad' ? 'alert' : 'status' }, h('div', {}, h('b', {}, title), h('div', {}, text)), action);

/** @param {string} title @param {string} text @param {Child[]} remedies */
export const empty = (title, text, ...remedies) => h('div', 'card empty', h('h2', {}, title), h('p', 'soft', text), remedies);

export const placeholder = () => h('div', { class: 'card placeholder', role: 'status', 'aria-label': 'Loading' }, h('i'), h('i'), h('i'));

/** A bar of the time spent, which has no length while the time left is unknown. @param {Progress} [progress] */
export const progressBar = (progress) =>
  h('progress', { 'aria-label': 'Progress', value: progress?.left_s ? progress.elapsed_s / (progress.elapsed_s + progress.left_s) : undefined });

/** @param {Progress} [progress] */
export const timeLeft = (progress) => (progress?.left_s ? `About ${duration(progress.left_s)} left` : 'Time left not yet known');

/**
 * On a phone each row becomes a block, whose cells carry their column's name.
 * @param {string} look
 * @param {string[]} columns
 * @param {(Child | Child[])[][]} rows
 */
export const table = (look, columns, rows) =>
  h('div', 'card flush', h('table', look,
    h('thead', {}, h('tr', {}, columns.map((name) => h('th', { scope: 'col' }, name)))),
    h('tbody', {}, rows.map((cells) => h('tr', {}, cells.map((cell, i) => h('td', { 'data-label': columns[i] }, cell)))))));

/** @param {string} label @param {() => string} text */
export function copyButton(label, text) {
  const element = button(label, async () => {
    // A page that is not served over TLS or from loopback has no clipboard.
    const copied = await navigator.clipboard?.writeText(text()).then(() => true, () => false);
    fill(element, copied ? 'Copied' : 'Could not copy');
    setTimeout(() => fill(element, label), 1500);
  });
  element.ariaLive = 'polite';
  return element;
}

export const copyLink = () => copyButton('Copy link', () => location.href);

/** A line breaks before a flag, if it can. @param {string} text */
export const command = (text) =>
  h('div', 'command', h('pre', {}, text.split(/( )(?=--)/).map((word) => (word === ' ' ? word : h('span', {}, word)))), copyButton('Copy', () => text));

/**
 * Opens a dialog, and resolves to whether its action was chosen.
 * @param {string} title @param {Child} body @param {string} dismiss @param {string} [action]
 * @returns {Promise<boolean>}
 */
export function ask(title, body, dismiss, action) {
  const dialog = h('dialog', { 'aria-label': title }, h('form', { method: 'dialog', class: 'stack' }, h('h2', {}, title), body,
    h('div', 'actions', h('button', 'button', dismiss), action && h('button', { class: 'button danger', value: 'yes' }, action))));
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => dialog.addEventListener('close', () => {
    dialog.remove();
    resolve(dialog.returnValue === 'yes');
  }));
}
