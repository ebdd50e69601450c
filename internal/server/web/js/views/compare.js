// Runs side by side, after whether they can be compared at all.

/** @import {Comparison, Visit} from '../types.js' */
import { get, runPath, withQuery } from '../api.js';
import { h } from '../dom.js';
import { dotted, nameOf } from '../format.js';
import { load } from '../load.js';
import { report } from '../rendered.js';
import { copyLink, empty, heading, linkButton, notice, stateBadge, time } from '../widgets.js';

/** @param {Visit} visit */
export function compareView({ query, signal }) {
  const ids = query.getAll('run');
  const choose = withQuery('/', new URLSearchParams(ids.map((id) => ['pick', id])));
  if (ids.length < 2) return empty('Choose runs to compare', 'Select two or more in the history.', linkButton('Go to the history', choose, 'primary'));

  /** @param {Comparison} comparison */
  const draw = ({ runs, comparable }) => [
    comparable
      ? notice('good', 'Same load and objectives', 'Their figures answer the same question.')
      : notice('bad', 'Not comparable', 'These runs differ in the settings below, so a higher figure does not mean a better engine.'),
    h('ul', 'compared', runs.map((run) => h('li', 'card stack close',
      h('div', 'spread', h('a', { class: 'row-link clip', href: runPath(run.id) }, nameOf(run)), stateBadge(run)),
      h('p', 'soft small', time(run.submitted), ' · ', dotted(run.kind, ...run.labels ?? [], run.by))))),
    report(signal, '/compare', query),
  ];
  return [
    heading(`${ids.length} runs compared`, '', copyLink(), linkButton('Choose other runs', choose)),
    load(signal, (attempt) => get('/compare', query, attempt), draw).element,
  ];
}
