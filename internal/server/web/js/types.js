// The objects of the API in docs/api.md. The page does not load this file; the type checker reads it.

/**
 * @typedef {{role: 'member' | 'viewer', version: string, allow_targets: string[], keys: string[], demo: boolean}} Session
 * @typedef {'good' | 'warn' | 'bad' | 'busy' | ''} Tone
 * @typedef {{rate: number, low: number, high: number | null, at_least: boolean}} Capacity
 * @typedef {{name: string, endpoints: string[], model: string, engine: string, version: string,
 *   figure: string, answer: string, doubted: boolean, capacity?: Capacity}} Arm
 * @typedef {{title: string, what: string, note: string, elapsed_s: number, left_s: number,
 *   latency_ms?: Record<string, {p50: number, p90: number, p99: number}>}} Progress
 * @typedef {{kind: string, values: Record<string, string>}} Draft
 * @typedef {{id: string, name: string, by: string, kind: string, state: string, done: boolean, reason: string,
 *   submitted: string, started?: string, ended?: string, objectives: string, workload: string,
 *   metadata?: Record<string, string>, agents?: string[], has_report: boolean, pushed?: boolean,
 *   standing?: {text: string, tone: Tone}, labels?: string[], arms: Arm[], position?: number,
 *   progress?: Progress, lost_keys?: {arm: string, header: string}[], form?: Draft}} Run
 * @typedef {{runs: Run[], total: number}} Runs
 *
 * @typedef {{name: string, label: string, help: string, placeholder: string, group: string, kinds: string[],
 *   lines: boolean, choices?: string[], secret: boolean, advanced: boolean}} Field
 * @typedef {Draft & {name: string, help: string}} Preset
 * @typedef {{kinds: {name: string, label: string, help: string}[], fields: Field[], presets: Preset[]}} Form
 * @typedef {{field: string, message: string}} FieldError
 * @typedef {{errors?: FieldError[], time?: {likely_s?: number, most_s?: number, text: string}, command: string}} Check
 *
 * @typedef {{runs: Run[], comparable: boolean, differences?: {setting: string, values: string[]}[], cautions?: string[]}} Comparison
 * @typedef {{endpoint: string, arm: string, model: string, runs: number, last: string}} Engine
 * @typedef {Capacity & {run: string, name: string, time: string, model: string, version: string, doubted: boolean}} Reading
 * @typedef {{label: string, unit: string, points: Reading[]}} Series
 * @typedef {{id: number, name: string, host: string, version: string, cores: number, labels?: string[], state: string,
 *   run: string, in_flight: number, heard_s: number, clock?: {bound_ms: number, drift_ppm: number}}} Agent
 */

/**
 * What a view is given. Its signal aborts when the user leaves, which ends all that it started.
 * @typedef {{session: Session, query: URLSearchParams, id: string, signal: AbortSignal}} Visit
 * @typedef {Node | string | false | null | undefined} Child
 */

export {};
