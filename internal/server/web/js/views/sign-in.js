// Asks for the token.

/** @import {Session} from '../types.js' */
import { messageOf, post } from '../api.js';
import { fill, h, icon } from '../dom.js';
import { capital } from '../format.js';

/** @param {string} problem @param {(session: Session) => void} enter */
export function signInView(problem, enter) {
  const token = h('input', { id: 'token', type: 'password', required: true, autocomplete: 'current-password', 'aria-describedby': 'problem' });
  const error = h('p', { id: 'problem', class: 'error', role: 'alert' }, problem);
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    post('/session', { token: token.value.trim() }).then(enter, (refusal) => {
      fill(error, capital(messageOf(refusal)));
      token.select();
    });
  }
  return h('main', 'sign-in stack',
    h('p', 'brand', icon('mark'), 'loadline'),
    h('form', { class: 'card stack', submit },
      h('h1', {}, 'Sign in'),
      h('div', 'field', h('label', { for: 'token' }, 'Token'), token, error),
      h('button', 'button primary', 'Sign in')),
    h('p', 'soft small', 'Ask whoever runs this service for its token, or open the link that it printed when it started.'));
}
