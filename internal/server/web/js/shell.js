// The bar above every view, and the line below it.

/** @import {Session} from './types.js' */
import { h, icon } from './dom.js';
import { showShortcuts } from './shortcuts.js';
import { switchTheme } from './theme.js';
import { tag } from './widgets.js';

/** @param {Session} session @param {string} section the path of the tab that is open @param {() => void} signOut */
export function topBar(session, section, signOut) {
  /** @param {string} label @param {'theme' | 'leave'} name @param {() => void} click */
  const tool = (label, name, click) => h('button', { class: 'button quiet', 'aria-label': label, title: label, click }, icon(name));
  const tabs = [['/', 'Runs'], ['/engines', 'Engines'], ['/agents', 'Agents']];
  return h('header', 'top', h('div', 'page',
    h('button', { class: 'button skip', click: () => document.querySelector('main')?.focus() }, 'Skip to the content'),
    h('a', { href: '/', class: 'brand' }, icon('mark'), 'loadline'),
    h('nav', { 'aria-label': 'Views' }, tabs.map(([href, label]) => h('a', { href, 'aria-current': href === section && 'page' }, label))),
    h('div', 'actions',
      session.demo && tag('Demo'),
      session.role === 'viewer' ? tag('Read only') : h('a', { href: '/new', class: 'button primary' }, icon('plus'), 'New run'),
      tool('Switch between light and dark', 'theme', switchTheme),
      tool('Sign out', 'leave', signOut))));
}

/** @param {Session} session */
export const footer = (session) =>
  h('footer', 'page soft', `loadline ${session.version}`, h('button', { class: 'button quiet', click: showShortcuts }, 'Keyboard shortcuts', h('kbd', {}, '?')));
