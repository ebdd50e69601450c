// One run: live until it ends, and then its report.

/** @import {Child, Run, Session, Visit} from '../types.js' */
import { apiURL, get, messageOf, post, runPath, withQuery } from '../api.js';
import { fill, h, icon } from '../dom.js';
import { capital, dotted, duration, nameOf } from '../format.js';
import { load } from '../load.js';
import { report } from '../rendered.js';
import { setTitle } from '../router.js';
import { ask, badge, button, copyLink, empty, heading, linkButton, notice, stateBadge, tag, time } from '../widgets.js';
import { liveView } from './live.js';

/** @param {Visit} visit */
export function runView({ id, session, signal }) {
  const top = h('div', 'stack');
  const body = h('div', 'stack');

  /** @param {Run} run */
  function update(run) {
    setTitle(nameOf(run));
    fill(top, heading(nameOf(run), [stateBadge(run), ...run.labels?.map((label) => badge(capital(label), 'warn')) ?? [], tag(run.kind), h('code', 'small', run.id)],
      ...actions(run, session)), facts(run));
    if (run.done) fill(body, outcome(run, signal));
  }

  return load(signal, (attempt) => get(runPath(id), {}, attempt), (/** @type {Run} */ run) => {
    update(run);
    if (!run.done) fill(body, liveView(run, session, signal, update));
    return [top, body];
  }).element;
}

/** @param {Run} run @param {Session} session */
function actions(run, session) {
  const member = session.role === 'member';
  if (!run.done) return [copyLink(), member && button('Cancel run', () => cancel(run), 'danger')];
  return [
    copyLink(),
    member && run.form && linkButton('Run again', withQuery('/new', { ...run.form.values, kind: run.form.kind })),
    run.has_report && linkButton('Compare', withQuery('/', { pick: run.id })),
    run.has_report && downloads(run),
  ];
}

/** @param {Run} run */
async function cancel(run) {
  const effect = run.state === 'RUNNING' ? 'The load stops, and what has been measured is sealed and kept.' : 'It leaves the queue.';
  if (!await ask(`Cancel ${nameOf(run)}?`, h('p', 'soft', effect), 'Keep it', 'Cancel run')) return;
  await post(`${runPath(run.id)}/cancel`).catch((error) => ask('The run was not cancelled', messageOf(error), 'Close'));
}

/** @param {Run} run */
function downloads(run) {
  const formats = [['html', 'Report as HTML'], ['markdown', 'Report as Markdown'], ['csv', 'Figures as CSV'], ['json', 'Figures as JSON']];
  return h('div', {},
    h('button', { class: 'button menu-button', popovertarget: 'downloads' }, 'Download', icon('down')),
    h('div', { id: 'downloads', class: 'menu', popover: true },
      h('a', { href: apiURL(`${runPath(run.id)}/folder`), download: true }, 'Result folder, zipped'),
      formats.map(([format, label]) => h('a', { href: apiURL(`${runPath(run.id)}/report`, { format, download: '1' }), download: true }, label))));
}

/** @param {Run} run */
function facts(run) {
  const took = run.started && run.ended && !run.pushed && duration((Date.parse(run.ended) - Date.parse(run.started)) / 1000);
  const engines = run.arms.map((arm) => h('p', {},
    h('a', { href: withQuery('/engines', { endpoint: arm.endpoints[0] ?? '' }), title: `${arm.endpoints.join(', ')} over time` }, arm.name || arm.endpoints[0]),
    arm.model && h('span', 'soft', ` ${arm.model}`)));
  /** @type {[string, Child | Node[]][]} */
  const all = [
    [run.arms.length > 1 ? 'Engines' : 'Engine', engines],
    ['Workload', run.workload],
    ['Objectives', run.objectives],
    [run.pushed ? 'Added' : 'Submitted', [time(run.submitted), new Text(run.by && ` by ${run.by}`)]],
    ['Took', took],
    ['Notes', dotted(...Object.entries(run.metadata ?? {}).map(([key, value]) => `${key}: ${value}`))],
  ];
  return h('dl', 'facts', all.filter(([, value]) => value).map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))));
}

/** @param {Run} run @param {AbortSignal} signal */
function outcome(run, signal) {
  const cancelled = run.state === 'CANCELLED';
  if (!run.has_report) return cancelled || !run.reason ? empty('Nothing was measured', capital(run.reason)) : notice('bad', 'Nothing was measured', capital(run.reason));
  const reportSaysWhy = run.state === 'MEASURED' || run.standing?.text.startsWith(run.state);
  return [
    cancelled && notice('warn', 'This run was cancelled', 'The report covers what it had measured by then.'),
    !cancelled && !reportSaysWhy && run.reason && notice('bad', `This run is ${run.state}`, capital(run.reason)),
    report(signal, `${runPath(run.id)}/report`),
  ];
}
