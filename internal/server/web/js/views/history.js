// The runs that have ended: search, filters, pages, and the choice of runs to compare.

/** @import {Arm, Run, Runs, Visit} from '../types.js' */
import { get, runPath, withQuery } from '../api.js';
import { fill, h, icon } from '../dom.js';
import { capital, count, dotted, interval, nameOf, number } from '../format.js';
import { debounce, load } from '../load.js';
import { remember } from '../router.js';
import { badge, button, command, empty, linkButton, stateBadge, table, tag, time } from '../widgets.js';

const pageSize = 25;
const mostCompared = 8;
const filters = ['q', 'state', 'kind', 'since', 'until', 'endpoint'];

/** @param {Visit} visit */
export function historySection({ query, session, signal }) {
  const selection = h('div', 'selection');
  const page = () => Math.max(1, Math.floor(Number(query.get('page'))) || 1);
  const list = load(signal, (attempt) => get('/runs', request(query, page()), attempt), draw, 5000);
  const refreshSoon = debounce(signal, list.refresh);

  /** @param {string} name @param {string} value */
  function filter(name, value) {
    if (value) query.set(name, value);
    else query.delete(name);
    query.delete('page');
    remember(query);
    refreshSoon();
  }

  /** @param {number} to */
  function turn(to) {
    query.set('page', String(to));
    remember(query);
    list.refresh();
    section.scrollIntoView();
  }

  /** @param {string[]} ids */
  function select(ids) {
    query.delete('pick');
    for (const id of ids) query.append('pick', id);
    remember(query);
    for (const box of list.element.querySelectorAll('input')) box.checked = ids.includes(box.value);
    const hint = ids.length < 2 ? 'Select another to compare.' : ids.length > mostCompared && `At most ${mostCompared} can be compared.`;
    fill(selection, ids.length > 0 && [
      h('b', { role: 'status' }, `${count(ids.length, 'run')} selected`),
      hint ? h('span', 'soft', hint) : linkButton('Compare', withQuery('/compare', new URLSearchParams(ids.map((id) => ['run', id]))), 'primary'),
      button('Clear', () => select([]), 'quiet'),
    ]);
  }

  /** @param {Run} run */
  const checkbox = (run) => run.has_report && h('input', {
    type: 'checkbox', value: run.id, 'aria-label': `Select ${nameOf(run)}`, checked: query.has('pick', run.id),
    change: () => select(query.has('pick', run.id) ? query.getAll('pick').filter((id) => id !== run.id) : [...query.getAll('pick'), run.id]),
  });

  /** @param {Runs} found */
  function draw({ runs, total }) {
    if (!runs.length) {
      return total || filters.some((name) => query.has(name))
        ? empty('No run matches', 'Try fewer words, or wider filters.', linkButton('Show all runs', '/'))
        : firstRun(session.role === 'member');
    }
    const before = (page() - 1) * pageSize;
    return [
      table('history', ['', 'Run', 'Result', 'Load', 'State', 'Submitted'], runs.map((run) => [checkbox(run), ...cells(run)])),
      h('div', 'spread',
        h('p', 'soft small', total > runs.length ? `${number(before + 1)} to ${number(before + runs.length)} of ${count(total, 'run')}` : count(total, 'run')),
        h('div', 'actions', before > 0 && button('Newer', () => turn(page() - 1)), before + runs.length < total && button('Older', () => turn(page() + 1)))),
    ];
  }

  const section = h('section', { class: 'stack', 'aria-label': 'History' }, h('h2', {}, 'History'), filterBar(query, filter), list.element, selection);
  select(query.getAll('pick'));
  return { element: section, refresh: list.refresh };
}

/** @param {URLSearchParams} query @param {number} page */
function request(query, page) {
  const asked = new URLSearchParams({ state: 'done', limit: String(pageSize), offset: String((page - 1) * pageSize) });
  for (const [name, value] of query) if (filters.includes(name)) asked.set(name, value);
  // Days are the reader's own, as in the table.
  for (const [name, clock] of [['since', '00:00:00'], ['until', '23:59:59.999']]) {
    const at = new Date(`${query.get(name)}T${clock}`);
    if (at.getFullYear() < 10000) asked.set(name, at.toISOString());
  }
  return asked;
}

/** @param {URLSearchParams} query @param {(name: string, value: string) => void} filter */
function filterBar(query, filter) {
  /** @template {HTMLInputElement | HTMLSelectElement} Control @param {string} name @param {Control} control */
  function bind(name, control) {
    control.value = query.get(name) ?? '';
    control.addEventListener('input', () => filter(name, control.value));
    return control;
  }
  /** @param {string} name @param {string[]} values */
  const choice = (name, values) => bind(name, h('select', { 'aria-label': capital(name) },
    h('option', { value: '' }, `Any ${name}`), values.map((value) => h('option', { value }, capital(value.toLowerCase())))));
  const endpoint = query.has('endpoint') && button(`${query.get('endpoint')} ×`, () => {
    filter('endpoint', '');
    if (endpoint) endpoint.remove();
  });
  return h('div', { class: 'filters', role: 'search' },
    h('label', 'search', icon('search'), bind('q', h('input', { type: 'search', 'aria-label': 'Search', placeholder: 'Name, person, engine or model' })), h('kbd', {}, '/')),
    choice('state', ['MEASURED', 'INVALID', 'FAILED', 'BLOCKED', 'CANCELLED']),
    choice('kind', ['capacity', 'sweep', 'bench']),
    h('label', 'day', 'From', bind('since', h('input', { type: 'date' }))),
    h('label', 'day', 'To', bind('until', h('input', { type: 'date' }))),
    endpoint);
}

/** A figure that is no capacity keeps its verb, such as "served". @param {Arm} arm */
const result = ({ name, figure, answer, capacity }) => h('p', { class: 'result', title: `${name} ${answer}` },
  !capacity && h('span', 'soft small whole', answer.slice(0, Math.max(answer.indexOf(figure), 0))),
  h('b', 'whole', figure),
  capacity && !capacity.at_least && h('span', 'soft small whole', `(${interval(capacity)})`),
  h('span', 'small clip', name));

/** @param {Run} run */
function cells(run) {
  const figures = run.arms.filter((arm) => arm.figure).map(result);
  const doubted = run.state === 'CANCELLED' && run.arms.some((arm) => arm.doubted);
  return [
    [h('a', { class: 'row-link clip', href: runPath(run.id) }, nameOf(run)), h('p', 'soft small clip', dotted(run.kind, run.arms[0]?.model, run.by))],
    figures.length ? figures : h('p', 'soft small clamp', capital(run.reason) || 'No figure'),
    [h('p', 'small clip', run.workload), h('p', 'soft small clip', run.objectives)],
    h('div', 'badges', stateBadge(run), doubted && badge('Doubted', 'warn'), run.labels?.map(tag)),
    time(run.submitted),
  ];
}

/** @param {boolean} mayRun */
const firstRun = (mayRun) => empty('No results yet', 'Each run that ends is kept here, for the whole team to read and compare.',
  mayRun && linkButton('Set up a run', '/new', 'primary'),
  mayRun && command(`loadline capacity --server ${location.origin} --arm NAME=URL --goodput ttft:500 tpot:50`));
