// The fields of the form, as the service describes them.

/** @import {Field, FieldError} from '../types.js' */
import { fill, h } from '../dom.js';
import { capital } from '../format.js';

/** @param {Field} field @param {string} value */
export function fieldControl(field, value) {
  const id = `field-${field.name}`;
  const shared = { id, placeholder: field.placeholder, spellcheck: 'false', autocapitalize: 'off', 'aria-describedby': `${id}-error ${id}-help` };
  const input = field.choices?.length
    ? h('select', shared, h('option', { value: '' }, field.placeholder ? `Default (${field.placeholder})` : 'Default'), field.choices.map((choice) => h('option', {}, choice)))
    : field.lines ? h('textarea', { ...shared, rows: 2 })
      : h('input', { ...shared, type: field.secret ? 'password' : 'text', autocomplete: field.secret ? 'new-password' : 'off' });
  input.value = value;
  const error = h('div', { id: `${id}-error`, class: 'error' });
  const element = h('div', field.lines ? 'field full' : 'field',
    h('label', { for: id }, field.label), input, error, h('p', { id: `${id}-help`, class: 'soft small' }, field.help));

  /** @param {FieldError[]} errors */
  function showErrors(errors) {
    input.ariaInvalid = String(errors.length > 0);
    fill(error, errors.map(({ message }) => h('p', {}, capital(message))));
    if (errors.length) element.closest('details')?.setAttribute('open', '');
  }
  return { field, input, element, showErrors };
}

/** A section for each group, whose advanced fields are folded away. @param {ReturnType<typeof fieldControl>[]} controls */
export function fieldGroups(controls) {
  const elements = [...Map.groupBy(controls, ({ field }) => field.group)].map(([name, members]) => {
    const advanced = members.filter(({ field }) => field.advanced);
    return h('section', 'group', h('h2', {}, name), h('div', 'stack',
      h('div', 'fields', members.filter(({ field }) => !field.advanced).map(({ element }) => element)),
      h('details', { open: advanced.some(({ input }) => input.value) },
        h('summary', {}, advanced.length < members.length ? 'More settings' : 'Settings'), h('div', 'fields', advanced.map(({ element }) => element)))));
  });

  /** Hides the fields that a kind of run does not have, and whatever that leaves empty. @param {string} kind */
  function showFor(kind) {
    for (const { field, element } of controls) element.hidden = !field.kinds.includes(kind);
    for (const part of elements.flatMap((group) => [group, ...group.querySelectorAll('details, .fields')])) {
      part.toggleAttribute('hidden', !part.querySelector('.field:not([hidden])'));
    }
  }
  return { elements, showFor };
}
