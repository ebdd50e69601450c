// A run that has not ended: why it waits, or its progress, latency and curves as they form.

/** @import {Progress, Run, Session} from '../types.js' */
import { runPath } from '../api.js';
import { fill, h } from '../dom.js';
import { watch } from '../events.js';
import { capital, dotted, duration, interval, number } from '../format.js';
import { chart } from '../rendered.js';
import { notice, progressBar, timeLeft } from '../widgets.js';
import { lostKeys } from './lost-keys.js';

const latencies = [['ttft', 'Time to first token'], ['tpot', 'Time per output token'], ['itl', 'Gap between chunks'], ['e2el', 'End to end']];

/** @param {Run} first @param {Session} session @param {AbortSignal} visit @param {(run: Run) => void} changed */
export function liveView(first, session, visit, changed) {
  const ended = new AbortController();
  const signal = AbortSignal.any([visit, ended.signal]);
  const [connection, waiting, status, answers, latency] = ['problem', 'problem', 'card now', 'answers', 'stack close titled'].map((look) => h('div', look));
  const log = h('pre', { class: 'log', tabindex: 0, 'aria-label': 'Log' });
  const names = first.kind === 'bench' ? [] : first.kind === 'capacity' ? ['attainment', 'interval'] : ['goodput', 'ttft'];
  const charts = names.map((name) => chart(signal, `${runPath(first.id)}/report`, { chart: name },
    name === 'interval' ? 'The capacity’s interval appears once there is an estimate.' : 'The curve appears after the first trial.'));
  const running = h('div', 'stack', status, answers, h('div', 'charts', charts.map(({ element }) => element)), latency);
  let asksForKeys = false;

  /** @param {Progress} [progress] */
  function showProgress(progress) {
    fill(status,
      h('div', 'spread', h('h2', {}, capital(progress?.title || 'starting')), h('b', 'whole', timeLeft(progress))),
      progressBar(progress),
      h('p', 'spread soft small', h('span', {}, capital(dotted(progress?.what, progress?.note))), progress && h('span', 'whole', `${duration(progress.elapsed_s)} so far`)));
    // Between trials the last one's figures stay, under its name.
    const measured = Object.keys(progress?.latency_ms ?? {}).length > 0;
    if (!measured && latency.hasChildNodes()) return;
    fill(latency, h('h3', {}, 'Latency ', h('span', 'soft', measured ? `in ${progress?.title}` : 'appears with the first measured replies')),
      h('div', 'tiles', latencies.map(([key, name]) => tile(name, progress?.latency_ms?.[key]))));
  }

  /** @param {Run} run */
  function showRun(run) {
    running.hidden = run.state !== 'RUNNING';
    fill(answers, run.arms.map(({ name, figure, capacity }, i) => capacity && h('div', `card answer c${i % 8}`,
      h('p', {}, h('b', 'arm', name), h('span', 'soft', ' capacity so far')),
      h('p', 'figure', figure),
      h('p', 'soft small', `95% interval: ${interval(capacity)}`))));
    if (asksForKeys && run.state === 'WAITING') return; // somebody may be typing one
    asksForKeys = run.state === 'WAITING';
    fill(waiting,
      run.state === 'QUEUED' && notice('busy', run.position ? `Number ${run.position} in the queue` : 'In the queue', capital(run.reason) || 'It is about to start.'),
      asksForKeys && lostKeys(run, session));
  }

  showRun(first);
  showProgress(first.progress);
  watch(signal, first.id, {
    open() {
      fill(connection);
      fill(log);
      running.classList.remove('stale');
    },
    lost() {
      fill(connection, notice('warn', 'Reconnecting', 'The connection to the service was lost. The run does not depend on this page.'));
      running.classList.add('stale');
    },
    run(/** @type {Run} */ run) {
      if (run.done) ended.abort();
      else showRun(run);
      changed(run);
    },
    line({ text }) {
      const following = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
      log.append(`${text}\n`);
      if (following) log.scrollTop = log.scrollHeight;
    },
    progress: showProgress,
    figures: () => charts.forEach(({ refresh }) => refresh()),
  });
  return [connection, waiting, running, h('div', 'stack close titled', h('h3', {}, 'Log'), log)];
}

/** @param {string} name @param {{p50: number, p90: number, p99: number}} [ms] */
const tile = (name, ms) => h('div', 'card',
  h('p', 'soft small', name),
  h('p', 'figure', ms ? number(ms.p50) : '–', ms && h('small', {}, ' ms median')),
  h('p', 'soft small', ms && `p90 ${number(ms.p90)} · p99 ${number(ms.p99)}`));
