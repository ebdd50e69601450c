// Puts numbers and times into words. Figures that the report words itself are shown as it gives them.

/** @import {Capacity, Run} from './types.js' */

/** Three significant digits, and every digit before the point. @param {number} value */
export const number = (value) =>
  value.toLocaleString('en-US', Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number} seconds */
export function duration(seconds) {
  const s = Math.round(seconds);
  if (s < 60) return `${s} s`;
  if (s < 600) return `${Math.floor(s / 60)} min${s % 60 ? ` ${s % 60} s` : ''}`;
  const m = Math.round(s / 60);
  return m < 60 ? `${m} min` : `${Math.floor(m / 60)} h${m % 60 ? ` ${m % 60} min` : ''}`;
}

/** In the reader's time zone. @param {string} time */
export function date(time) {
  const at = new Date(time);
  const year = at.getFullYear() === new Date().getFullYear() ? undefined : 'numeric';
  return at.toLocaleString('en-GB', { year, month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' });
}

/** @param {Capacity} capacity @param {string} unit */
export const rate = (capacity, unit) => `${capacity.at_least ? 'at least ' : ''}${number(capacity.rate)} ${unit}`;

/** @param {Capacity} capacity */
export const interval = ({ low, high }) => (high === null ? `${number(low)} or more` : `${number(low)} to ${number(high)}`);

/** Only a plain word gets a capital, and no address or `name:`. @param {string} text */
export const capital = (text) => text.replace(/^[a-z](?=[a-z]*,?( |$))/, (letter) => letter.toUpperCase());

/** @param {(string | false | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(' · ');

/** @param {Run} run */
export const nameOf = (run) => run.name || run.arms.map((arm) => arm.name).filter(Boolean).join(' and ') || run.id;
