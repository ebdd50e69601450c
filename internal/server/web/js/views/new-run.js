// The form for a new run. The service describes its fields and checks their values, so no rule is repeated here.

/** @import {Check, Draft, FieldError, Form, Preset, Run, Visit} from '../types.js' */
import { ApiError, get, messageOf, post, runPath } from '../api.js';
import { fill, h } from '../dom.js';
import { capital } from '../format.js';
import { debounce, load } from '../load.js';
import { navigate, remember } from '../router.js';
import { command, copyLink, empty, heading, linkButton } from '../widgets.js';
import { fieldControl, fieldGroups } from './fields.js';

/** @param {Visit} visit */
export function newRunView(visit) {
  if (visit.session.role !== 'member') {
    return empty('Viewers cannot start runs', 'Sign in with the team’s token to start one.', linkButton('Go to the runs', '/'));
  }
  return [
    heading('New run', 'It waits its turn for the engines, and goes on if you close this page.', copyLink()),
    load(visit.signal, (signal) => get('/form', {}, signal), (form) => editor(form, visit)).element,
  ];
}

/** @param {Form} form @param {Visit} visit */
function editor({ kinds, fields, presets }, { query, session, signal }) {
  const reach = session.allow_targets.length ? `This service may reach ${session.allow_targets.join(', ')}.` : 'This service has no --allow-target, so it starts no run.';
  const controls = fields.map((field) =>
    fieldControl(field.name === 'arm' ? { ...field, help: `${field.help} ${reach}` } : field, field.secret ? '' : query.get(field.name) ?? ''));
  const groups = fieldGroups(controls);
  const radios = kinds.map(({ name }, i) => h('input', { type: 'radio', name: 'kind', value: name, checked: i === 0 || name === query.get('kind') }));
  const chips = presets.map((preset) => h('button', { type: 'button', class: 'button chip', title: preset.help, click: () => apply(preset) }, preset.name));
  const [presetHelp, estimate, asCommand] = [h('p', 'soft small'), h('div', { 'aria-live': 'polite' }), h('div', 'stack close')];
  const problems = h('div', { class: 'error', role: 'alert' });
  const queue = h('button', 'button primary', 'Queue the run');
  let checking = new AbortController();
  let submitted = false;

  const kind = () => radios.find((radio) => radio.checked)?.value ?? '';

  /** @param {boolean} secrets @returns {Draft} */
  function draft(secrets) {
    const given = controls.filter(({ field, input }) => field.kinds.includes(kind()) && input.value.trim() && (secrets || !field.secret));
    return { kind: kind(), values: Object.fromEntries(given.map(({ field, input }) => [field.name, input.value])) };
  }

  /** A preset replaces whatever any preset sets, and leaves the rest, such as the engines. @param {Preset} preset */
  function apply(preset) {
    for (const radio of radios) radio.checked = radio.value === preset.kind;
    for (const { field, input } of controls) {
      const fromPreset = presets.some(({ values }) => values[field.name] === input.value);
      if (field.name in preset.values || fromPreset) input.value = preset.values[field.name] ?? '';
    }
    edited();
  }

  /** An error waits until its field has a value, or the form has been sent. @param {FieldError[]} errors */
  function showErrors(errors) {
    const shown = controls.filter(({ element }) => !element.hidden);
    for (const control of controls) {
      control.showErrors(errors.filter(({ field }) => field === control.field.name && (submitted || control.input.value)));
    }
    const general = errors.filter(({ field }) => !shown.some((control) => control.field.name === field));
    fill(problems, general.map(({ message }) => h('p', {}, capital(message))));
  }

  async function check() {
    checking.abort();
    checking = new AbortController();
    const attempt = AbortSignal.any([signal, checking.signal]);
    const { values } = draft(false);
    remember(new URLSearchParams({ kind: kind(), ...values }));
    try {
      /** @type {Check} */
      const checked = await post('/form/check', draft(true), attempt);
      showErrors(checked.errors ?? []);
      fill(estimate, timeNeeded(checked));
      fill(asCommand, checked.command && [h('h3', {}, 'The same run as a command'), command(checked.command)]);
    } catch (error) {
      if (!attempt.aborted) fill(problems, messageOf(error));
    }
  }
  const checkSoon = debounce(signal, check);

  function edited() {
    const { values } = draft(false);
    const chosen = presets.find((p) => p.kind === kind() && Object.entries(p.values).every(([name, value]) => values[name] === value));
    chips.forEach((chip, i) => chip.setAttribute('aria-pressed', String(presets[i] === chosen)));
    fill(presetHelp, chosen?.help ?? 'A preset fills in a workload and its objectives.');
    groups.showFor(kind());
    checkSoon();
  }

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    submitted = queue.disabled = true;
    try {
      /** @type {Run} */
      const run = await post('/form', draft(true));
      navigate(runPath(run.id));
    } catch (error) {
      showErrors(error instanceof ApiError && error.fields.length ? error.fields : [{ field: '', message: messageOf(error) }]);
      queue.disabled = false;
      (controls.find(({ input }) => input.ariaInvalid === 'true')?.input ?? queue).focus();
    }
  }

  if (!query.size && presets.length) apply(presets[0]);
  else edited();
  return h('form', { class: 'editor', submit, input: edited },
    h('div', 'stack',
      h('section', 'card stack',
        h('fieldset', 'kinds', h('legend', {}, h('h2', {}, 'What do you want to know?')),
          kinds.map(({ label, help }, i) => h('label', {}, radios[i], h('b', {}, label), h('span', 'soft small', help)))),
        h('div', 'stack close', h('div', { class: 'actions', role: 'group', 'aria-label': 'Presets' }, h('span', 'soft', 'Start from'), chips), presetHelp)),
      h('div', 'card flush', groups.elements)),
    h('aside', 'card stack', estimate, problems, queue, asCommand));
}

/** The service's sentence starts with the time, which is set large. @param {Check} check */
function timeNeeded({ time, errors }) {
  const text = errors?.length ? 'This is known once the form is complete.' : time?.text ?? '';
  const [, figure, rest = text] = text.match(/^(About .+?), (.*)$/) ?? [];
  return [h('h3', {}, 'Time that it will take'), figure && h('p', 'figure', figure), h('p', 'soft small', rest)];
}
