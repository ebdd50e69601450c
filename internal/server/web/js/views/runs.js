// The first view: what is running and waiting, above the history.

/** @import {Run, Runs, Visit} from '../types.js' */
import { get, runPath } from '../api.js';
import { h } from '../dom.js';
import { capital, dotted, nameOf } from '../format.js';
import { load } from '../load.js';
import { progressBar, stateBadge, timeLeft } from '../widgets.js';
import { historySection } from './history.js';

/** @param {Visit} visit */
export function runsView(visit) {
  /** @returns {Promise<Runs>} @param {AbortSignal} signal */
  const fetchQueue = (signal) => get('/runs', { state: 'active', order: 'oldest', limit: '20' }, signal);
  const history = historySection(visit);
  let before = '';
  /** @param {Runs} active */
  function draw(active) {
    const ids = active.runs.map(({ id }) => id).join();
    if (before && ids !== before) history.refresh(); // a run that has left the queue is now there
    before = ids;
    return queue(active);
  }
  return [
    h('h1', 'unseen', 'Runs'),
    h('section', { class: 'stack', 'aria-label': 'Queue' }, h('h2', {}, 'Queue'), load(visit.signal, fetchQueue, draw, 2000).element),
    history.element,
  ];
}

/** @param {Runs} active */
function queue({ runs, total }) {
  if (!total) return h('p', 'card idle soft', 'Nothing is running or waiting.');
  const running = runs.filter((run) => run.state === 'RUNNING');
  return h('ul', 'card flush queue',
    [...running, ...runs.filter((run) => !running.includes(run))].map(entry),
    total > runs.length && h('li', 'soft', `and ${total - runs.length} more`));
}

/** @param {Run} run */
function entry(run) {
  const status = run.state === 'RUNNING'
    ? [progressBar(run.progress), h('p', 'spread small', h('span', 'soft clip', capital(run.progress?.title || 'starting')), h('span', 'whole', timeLeft(run.progress)))]
    : h('p', 'soft small', dotted(!!run.position && `Number ${run.position} in the queue`, run.state === 'WAITING' ? 'It lost its key in a restart, and waits to be given it again.' : capital(run.reason)));
  return h('li', {},
    h('div', {},
      h('a', { class: 'row-link clip', href: runPath(run.id) }, nameOf(run)),
      h('p', 'soft small clip', dotted(run.kind, run.arms.map((arm) => arm.name).join(', '), run.by))),
    h('div', 'status', status),
    stateBadge(run));
}
