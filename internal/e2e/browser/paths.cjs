// What a team does with the page, from signing in to comparing runs. browser_test.go starts the service.

const assert = require('node:assert/strict');
const { readFile } = require('node:fs/promises');
const { drive, inspect } = require('./harness.cjs');

const [browser, service, engine, hostile] = process.argv.slice(2);
const { LOADLINE_TOKEN: token, LOADLINE_VIEW_TOKEN: viewToken } = process.env;
const [first, second, arm] = [`first${hostile}`, `second${'o'.repeat(60)}`, `arm${hostile.replace('=', '')}`];

const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
const press = (within, name) => within.getByRole('button', { name, exact: true }).click();
const follow = (page, name) => page.getByRole('link', { name, exact: true }).first().click();
const field = (page, name) => page.locator(`#field-${name}`);
let liveRun;

drive(browser, service, {
  async 'a shared link opens after signing in'(page) {
    await page.goto('/engines');
    await page.getByLabel('Token').fill('wrong');
    await page.keyboard.press('Enter');
    await see(page, 'not this service');
    await inspect(page, 'sign-in');
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: 'Engines' }).waitFor();
    await follow(page, 'Runs');
    await see(page, 'No results yet');
    await inspect(page, 'no-results');
  },

  async 'a run that lost its key is given it, and is watched'(page) {
    await follow(page, 'keyed');
    await see(page, 'This run waits for its key');
    await inspect(page, 'waiting');
    await page.getByLabel('API key').fill('a-secret-key');
    await press(page, 'Go on with the run');
    await see(page, 'ms median');
    await see(page, /About \d.* left/);
    await see(page.locator('.charts .rendered svg'), 'offered load');
    await see(page.getByLabel('Log'), 'sim at 30/s');
    await inspect(page, 'live');
    liveRun = page.url();
    await follow(page, 'Agents');
    await see(page, /requests? in flight/);
    await inspect(page, 'agents');
  },

  async 'the form shows errors beside their fields, the time and the command'(page) {
    await page.keyboard.press('n');
    await press(page, 'Whole curve');
    await page.getByText('More settings').evaluateAll((folded) => folded.forEach((summary) => summary.click()));
    const values = {
      'run-name': first, arm: `${arm}=${engine}`, 'api-key': 'another-secret', goodput: 'speed:5', 'random-input-len': '16',
      'random-output-len': '4', rates: '60', runs: '1', 'num-prompts': '60', 'max-lag': '1m',
    };
    for (const [name, value] of Object.entries(values)) await field(page, name).fill(value);
    await press(page, 'Queue the run');
    await see(field(page, 'goodput-error'), 'speed');
    await page.locator('#field-goodput:focus').waitFor();
    await inspect(page, 'form');
    await field(page, 'goodput').fill('ttft:60000');
    await see(page.locator('aside'), '--goodput ttft:60000');
    await see(page.locator('aside'), /^About \d/);
    assert.doesNotMatch(page.url() + await page.locator('aside').innerText(), /another-secret/);
    await press(page, 'Queue the run');
    await see(page, /Number \d in the queue/);
    await inspect(page, 'queued');
  },

  async 'a viewer may look, and no more'(page) {
    await press(page, 'Sign out');
    await page.getByLabel('Token').waitFor();
    await page.goto(`${liveRun}#token=${viewToken}`);
    await see(page, 'Read only');
    await see(page.locator('.charts .rendered svg'), 'offered load');
    assert.equal(page.url(), liveRun);
    assert.equal(await page.getByText(/^(Cancel|New) run$/).count(), 0);
    await follow(page, 'Runs');
    await see(page.getByRole('region', { name: 'Queue' }), first);
    await inspect(page, 'viewer');
  },

  async 'cancelling a run lets the next one start, which ends in its report'(page) {
    await page.goto(`${liveRun}#token=${encodeURIComponent(token)}`);
    await press(page, 'Cancel run');
    await press(page.getByRole('dialog'), 'Cancel run');
    await see(page.locator('.about'), 'Cancelled');
    await follow(page, 'Runs');
    await follow(page, first);
    await see(page.locator('.rendered .answer'), arm);
    await see(page.locator('.rendered'), `model${hostile}`);
    assert.equal(await page.title(), `${first} · loadline`);
    await inspect(page, 'report');
    await press(page, 'Download');
    const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'Result folder, zipped')]);
    assert.equal((await readFile(await download.path(), 'latin1')).slice(0, 2), 'PK');
    await page.keyboard.press('Escape');
  },

  async 'runs of other objectives are not comparable'(page) {
    await follow(page, 'Run again');
    await field(page, 'run-name').fill(second);
    await field(page, 'goodput').fill('ttft:50000');
    await press(page, 'Queue the run');
    await follow(page, 'Compare');
    await see(page.getByRole('table'), first);
    await page.keyboard.press('j');
    await page.keyboard.press('j');
    await page.keyboard.press('x');
    await see(page, '2 runs selected');
    await inspect(page, 'history');
    await page.keyboard.press('c');
    await see(page, 'Not comparable');
    await see(page.locator('.rendered table'), '50000');
    await inspect(page, 'compare');
  },

  async 'a search is kept in the address'(page) {
    await page.keyboard.press('/');
    await page.keyboard.type('first');
    await see(page, /^1 run$/);
    await page.reload();
    await see(page.getByRole('table'), first);
    await see(page, /^1 run$/);
    await page.getByLabel('State').selectOption('FAILED');
    await see(page, 'No run matches');
  },

  async 'a long history has pages'(page) {
    await page.route('**/api/v1/runs?state=done*', async (route) => {
      const response = await route.fetch({ url: `${service}/api/v1/runs?state=done` });
      const { runs } = await response.json();
      await route.fulfill({ json: { runs: runs.slice(route.request().url().includes('offset=25') ? 1 : 0), total: 5000 } });
    });
    await follow(page, 'Show all runs');
    await press(page, 'Older');
    await see(page, '26 to 27 of 5,000 runs');
    await page.unrouteAll({ behavior: 'ignoreErrors' });
  },

  async 'an engine is followed over time'(page) {
    await follow(page, 'Engines');
    await see(page, 'Latest capacity');
    await see(page.locator('.rendered svg'), `model${hostile}`);
    await inspect(page, 'engines');
  },

  async 'the theme is the user’s to choose'(page) {
    const paper = () => page.locator('.rendered .paper').evaluate((path) => getComputedStyle(path).fill);
    assert.equal(await paper(), 'rgb(255, 255, 255)');
    await press(page, 'Switch between light and dark');
    assert.equal(await paper(), 'rgb(22, 28, 36)');
    await press(page, 'Switch between light and dark');
  },

  async 'failures say what went wrong, and mend themselves'(page) {
    await page.route('**/api/v1/agents', (route) => route.abort());
    await follow(page, 'Agents');
    await see(page, 'The service does not answer');
    await inspect(page, 'error');
    await page.unrouteAll({ behavior: 'ignoreErrors' });
    await see(page, 'Idle');
    await page.goto('/runs/absent');
    await see(page, 'There is no run');
    await page.context().clearCookies();
    await press(page, 'Try again');
    await see(page, 'Your session has ended');
  },
});
