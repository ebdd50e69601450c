// Starts the page: signs in, and shows the view that the address names.

/** @import {Child, Session, Visit} from './types.js' */
import { ApiError, get, messageOf, post, remove } from './api.js';
import { fill, h } from './dom.js';
import { followLinks, setTitle } from './router.js';
import { footer, topBar } from './shell.js';
import { listenForShortcuts } from './shortcuts.js';
import { restoreTheme } from './theme.js';
import { agentsView } from './views/agents.js';
import { compareView } from './views/compare.js';
import { enginesView } from './views/engines.js';
import { newRunView } from './views/new-run.js';
import { runView } from './views/run.js';
import { runsView } from './views/runs.js';
import { signInView } from './views/sign-in.js';
import { ask, empty, linkButton } from './widgets.js';

const notFound = () => empty('There is no such page', 'The link may be incomplete.', linkButton('Go to the runs', '/'));

/** @type {{path: RegExp, title: string, tab: string, view: (visit: Visit) => Child | Child[]}[]} */
const routes = [
  { path: /^\/(?:runs\/?)?$/, title: 'Runs', tab: '/', view: runsView },
  { path: /^\/runs\/([\w.-]+)\/?$/, title: 'Run', tab: '/', view: runView },
  { path: /^\/compare$/, title: 'Compare', tab: '/', view: compareView },
  { path: /^\/new$/, title: 'New run', tab: '', view: newRunView },
  { path: /^\/engines$/, title: 'Engines', tab: '/engines', view: enginesView },
  { path: /^\/agents$/, title: 'Agents', tab: '/agents', view: agentsView },
];

/** @type {Session | undefined} */
let session;
let visit = new AbortController();

function show() {
  if (!session) return;
  visit.abort();
  visit = new AbortController();
  const route = routes.find(({ path }) => path.test(location.pathname));
  setTitle(route?.title ?? 'Not found');
  const id = route?.path.exec(location.pathname)?.[1] ?? '';
  const content = (route?.view ?? notFound)({ session, id, query: new URLSearchParams(location.search), signal: visit.signal });
  const main = h('main', { class: 'page stack wide-gaps', tabindex: -1 }, content);
  fill(document.body, topBar(session, route?.tab ?? '', signOut), main, footer(session));
  main.focus({ preventScroll: true });
}

/** @param {Session} granted */
function enter(granted) {
  session = granted;
  show();
}

/** The address stays, so that a shared link opens once its reader has signed in. @param {string} problem */
function showSignIn(problem) {
  session = undefined;
  visit.abort();
  setTitle('Sign in');
  fill(document.body, signInView(problem, enter));
  document.querySelector('input')?.focus();
}

function signOut() {
  remove('/session').then(() => showSignIn(''), (error) => ask('You are still signed in', messageOf(error), 'Close'));
}

function start() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (token) history.replaceState(null, '', location.pathname + location.search);
  // Not URLSearchParams, which would take the + of a base64 token for a space.
  const signedIn = token ? Promise.resolve(token).then(decodeURIComponent).then((text) => post('/session', { token: text })) : get('/session');
  signedIn.then(enter, (error) => showSignIn(!token && error instanceof ApiError && error.status === 401 ? '' : messageOf(error)));
}

restoreTheme();
followLinks();
listenForShortcuts();
addEventListener('popstate', () => (location.hash.startsWith('#token=') ? start() : show()));
addEventListener('signedout', () => session && showSignIn('Your session has ended. Sign in again.'));
start();
