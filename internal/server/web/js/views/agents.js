// The agents: what each is doing, and how well its clock is known.

/** @import {Agent, Run, Runs, Tone, Visit} from '../types.js' */
import { get, runPath } from '../api.js';
import { h } from '../dom.js';
import { capital, count, dotted, duration, nameOf, number } from '../format.js';
import { load } from '../load.js';
import { badge, command, empty, heading, table, tag } from '../widgets.js';

/** @type {Record<string, Tone>} */
const tones = { idle: 'good', reserved: 'busy', preparing: 'busy', sending: 'busy', silent: 'bad' };

/** @param {Visit} visit */
export function agentsView({ signal }) {
  /** @type {HTMLElement | undefined} */
  let joining;
  const page = h('div', 'stack wide-gaps');
  /** @param {{join: string, agents: Agent[]} & Runs} fleet */
  function draw({ join, agents, runs }) {
    joining ??= page.appendChild(howToJoin(join)); // apart from the table, which is redrawn while it is being copied
    if (!agents.length) return empty('No agent has joined', 'Agents send the load. Runs wait in the queue until one joins.');
    return table('agents', ['Agent', 'State', 'Doing', 'Clock', 'Labels'], agents.map((agent) => cells(agent, runs.find(({ id }) => id === agent.run))));
  }
  /** @param {AbortSignal} attempt */
  const fetchFleet = async (attempt) => ({ ...await get('/agents', {}, attempt), ...await get('/runs', { state: 'RUNNING' }, attempt) });
  page.append(load(signal, fetchFleet, draw, 2000).element);
  return [heading('Agents', 'The hosts that send the load. Each serves one run at a time.'), page];
}

/** @param {Agent} agent @param {Run} [run] */
const cells = (agent, run) => [
  h('div', {}, h('b', 'clip', agent.name), h('p', 'soft small clip', dotted(agent.host !== agent.name && agent.host, count(agent.cores, 'core'), agent.version))),
  h('div', {}, badge(capital(agent.state), tones[agent.state]), agent.state === 'silent' && h('p', 'soft small', `Last heard ${duration(agent.heard_s)} ago`)),
  agent.run
    ? h('div', {}, h('a', { class: 'row-link clip', href: runPath(agent.run) }, run ? nameOf(run) : agent.run), h('p', 'soft small', `${count(agent.in_flight, 'request')} in flight`))
    : h('span', 'soft', 'Nothing'),
  agent.clock?.bound_ms
    ? h('div', {}, `Within ${number(agent.clock.bound_ms)} ms`, h('p', 'soft small', `Drifts by ${agent.clock.drift_ppm.toFixed(1)} ppm`))
    : h('span', 'soft', 'Not yet measured'),
  agent.labels?.length ? h('div', 'badges', agent.labels.map(tag)) : h('span', 'soft', 'None'),
];

/** @param {string} join */
const howToJoin = (join) => h('section', 'stack close', h('h2', {}, 'Add an agent'), join
  ? [h('p', 'soft', 'Run this on a host that can reach the engines.'), command(`loadline agent --join ${join} --credentials agent.pem`)]
  : h('p', 'soft', 'This service takes no agents from other hosts. Start it with ', h('code', {}, '--listen'), ' and ', h('code', {}, '--credentials'), ' to let them join.'));
