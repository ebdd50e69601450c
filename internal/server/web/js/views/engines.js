// The engines that have been measured, and one's capacity over time.

/** @import {Engine, Series, Visit} from '../types.js' */
import { get, runPath, withQuery } from '../api.js';
import { h } from '../dom.js';
import { count, date, dotted, interval, rate } from '../format.js';
import { load } from '../load.js';
import { chart } from '../rendered.js';
import { badge, copyLink, empty, heading, linkButton, table, time } from '../widgets.js';

/** @param {Visit} visit */
export function enginesView({ query, signal }) {
  /** @param {{engines: Engine[]}} known */
  function draw({ engines }) {
    if (!engines.length) return empty('No engine has been measured', 'Once a run has ended, its engines’ capacity is followed here over time.');
    const chosen = query.get('endpoint') ?? engines[0].endpoint;
    return h('div', 'engines',
      h('ul', { class: 'card flush', 'aria-label': 'Engines' }, engines.map(({ endpoint, arm, model, runs }) => h('li', {},
        h('a', { class: 'row-link', href: withQuery('/engines', { endpoint }), 'aria-current': endpoint === chosen && 'true' },
          h('span', 'clip', arm), h('span', 'soft small clip', endpoint), h('span', 'soft small clip', dotted(count(runs, 'run'), model)))))),
      load(signal, (attempt) => get('/engines/capacity', { endpoint: chosen }, attempt), ({ series }) => overTime(chosen, series, signal)).element);
  }
  return [heading('Engines', 'Each endpoint’s capacity, run after run.', copyLink()), load(signal, (attempt) => get('/engines', {}, attempt), draw).element];
}

/** @param {string} endpoint @param {Series[]} series @param {AbortSignal} signal */
function overTime(endpoint, series, signal) {
  const allRuns = linkButton('Its runs', withQuery('/', { endpoint }));
  const readings = series.flatMap(({ label, unit, points }) => points.map((point) => ({ ...point, label, unit })));
  if (!readings.length) return empty('No capacity yet', `No run has found the capacity of ${endpoint}. A capacity run or a sweep does.`, allRuns);
  const latest = readings.reduce((a, b) => (Date.parse(b.time) > Date.parse(a.time) ? b : a));
  return [
    h('div', 'card spread',
      h('div', {},
        h('p', 'soft small', `Latest capacity, ${date(latest.time)}`),
        h('p', 'figure', rate(latest, latest.unit), ' ', latest.doubted && badge('Doubted', 'warn')),
        h('p', 'small', `95% interval: ${interval(latest)}`),
        h('p', 'soft small', latest.label)),
      allRuns),
    chart(signal, '/engines/capacity', { endpoint }, 'There is nothing to draw yet.').element,
    series.length > 1 && h('p', 'soft small', 'Runs of different loads or objectives cannot be compared, so each has a line and a table of its own.'),
    ...series.flatMap(({ label, unit, points }) => [
      h('h3', {}, label),
      table('readings', ['Run', 'Capacity', '95% interval', 'Model and version', 'Date'], points.toReversed().map((point) => [
        h('a', { class: 'row-link clip', href: runPath(point.run) }, point.name || point.run),
        h('span', {}, h('b', {}, rate(point, unit)), ' ', point.doubted && badge('Doubted', 'warn')),
        interval(point),
        h('span', 'clip', dotted(point.model, point.version)),
        time(point.time),
      ])),
    ]),
  ];
}
