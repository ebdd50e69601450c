// Opens the page in Chromium, and holds every view to what must be true of them all.

const assert = require('node:assert/strict');
const { chromium } = require('playwright-core');

const screenshots = process.env.LOADLINE_SCREENSHOTS;

/** Runs the steps in order on one page. Each waits for what it expects, so a slow host only makes it slower. */
async function drive(executablePath, baseURL, steps) {
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  const page = await browser.newPage({ baseURL, viewport: { width: 1280, height: 800 }, reducedMotion: 'reduce' });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('request', (request) => request.url().startsWith(baseURL) || faults.push(`fetched ${request.url()}`));
  // This is where the security policy reports. A refused request is the page's to explain.
  page.on('console', (line) => line.type() === 'error' && !line.text().startsWith('Failed to load resource') && faults.push(line.text()));
  try {
    for (const [name, step] of Object.entries(steps)) {
      const began = Date.now();
      await step(page);
      assert.deepEqual(faults, []);
      console.log(`${name} (${Date.now() - began} ms)`);
    }
  } catch (error) {
    console.error(error, faults, page.url(), await page.locator('body').ariaSnapshot());
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
}

/** Checks that no name has become an element and that the view fits a phone. With LOADLINE_SCREENSHOTS it saves pictures there. */
async function inspect(page, name) {
  await page.locator('.placeholder').first().waitFor({ state: 'detached' });
  assert.equal(await page.locator('body img').count(), 0, `${name} took a name for markup`);
  assert.doesNotMatch(await page.locator('main').innerText(), /\b(undefined|null|NaN)\b|\[object /);
  for (const width of [360, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `${name} is wider than its window`);
    for (const colorScheme of screenshots ? ['dark', 'light'] : []) {
      await page.emulateMedia({ colorScheme });
      await page.waitForTimeout(500); // charts are drawn again for the new width
      await page.screenshot({ path: `${screenshots}/${name}-${width}-${colorScheme}.png`, fullPage: true });
    }
  }
}

module.exports = { drive, inspect };
