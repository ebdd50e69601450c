// Asks for the keys that a run lost when the service restarted.

/** @import {Run, Session} from '../types.js' */
import { messageOf, post, runPath } from '../api.js';
import { fill, h } from '../dom.js';
import { notice } from '../widgets.js';

/** @param {Run} run @param {Session} session */
export function lostKeys(run, session) {
  const why = notice('warn', 'This run waits for its key', 'The service keeps keys in memory alone, and has restarted since this run was submitted.');
  if (session.role !== 'member') return why;
  const error = h('p', { class: 'error', role: 'alert' });
  const lost = (run.lost_keys ?? []).map((key) => ({
    ...key, bearer: key.header.toLowerCase() === 'authorization', input: h('input', { type: 'password', required: true, autocomplete: 'off' }),
  }));

  /** @param {string} arm */
  const headers = (arm) => Object.fromEntries(lost.filter((key) => key.arm === arm).map(({ header, bearer, input }) => {
    const value = input.value.trim();
    return [header, [bearer && !value.includes(' ') ? `Bearer ${value}` : value]];
  }));

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    const arms = Object.fromEntries(lost.filter(({ arm }) => arm).map(({ arm }) => [arm, headers(arm)]));
    post(`${runPath(run.id)}/keys`, { header: headers(''), arms }).catch((refusal) => fill(error, messageOf(refusal)));
  }

  return h('div', 'stack', why, h('form', { class: 'card stack', submit },
    lost.map(({ arm, header, bearer, input }) => h('label', 'field', `${bearer ? 'API key' : header} for ${arm || 'every engine'}`, input)),
    error,
    h('div', 'actions', h('button', 'button primary', 'Go on with the run'))));
}
