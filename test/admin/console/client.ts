import { toSeconds } from '../../../src/base/text.js';
import { sampleEvent } from '../../support/events.js';
import type { World } from '../../support/world.js';
import { basic, openAdmin, TOKEN } from '../admin.js';

const unescaped = (text: string) => text.replaceAll('&amp;', '&').replaceAll('&#39;', "'");
const textOf = (source: string) => unescaped(source.replace(/<[^>]*>/g, '').replace(/\s+/g, ' ')).trim();

/** An admin server, and as much of a browser as its plain pages need. */
export async function openConsole(world: World) {
  const { url } = await openAdmin(world);

  async function request(path: string, init: RequestInit = {}) {
    const headers = { authorization: basic(TOKEN), ...init.headers };
    const response = await fetch(url + path, { redirect: 'manual', ...init, headers });
    const source = await response.text();
    return { status: response.status, headers: response.headers, source, text: textOf(source) };
  }

  /** Follows redirects. `controls` has the page's own links and buttons by their labels. */
  async function open(path: string, init?: RequestInit) {
    const page = await request(`/console${path}`, init);
    const [next, cookie] = [
      page.headers.get('location'),
      page.headers.get('set-cookie')?.split(';')[0] ?? '',
    ];
    if (next) return open(next.slice('/console'.length), { headers: { cookie } });
    const main = /<main[^]*<\/main>/.exec(page.source)![0];
    const found = [...main.matchAll(/(href|formaction)="\/console([^"]*)"[^>]*>([^]*?)<\/(?:a|button)\s*>/g)];
    const controls = found.map(([, kind, to, label]) => ({
      isButton: kind !== 'href',
      to: unescaped(to),
      label: textOf(label),
    }));
    const shown = /name="shown" value="(\d*)"/.exec(page.source)![1];
    return {
      ...page,
      path,
      text: textOf(main),
      controls,
      labels: controls.map(({ label }) => label),
      async press(wanted: string, ...more: string[]) {
        const control = controls.find(({ label }) => label === wanted);
        if (!control) throw new Error(`There is no ${wanted} in: ${textOf(main)}`);
        const after = await open(
          control.to,
          control.isButton ? { method: 'POST', body: new URLSearchParams({ shown }) } : {},
        );
        return more.length > 0 ? after.press(...more) : after;
      },
    };
  }

  const search = (id: string) =>
    request('/console/search', { method: 'POST', body: new URLSearchParams({ id }) });
  return { request, open, search };
}

let runs = 0;

/** A run of a job of the tenant acme. */
export function report(
  job: { id: number; name?: string; url?: string },
  success: boolean,
  notify: object[] = [],
) {
  const event = sampleEvent({
    job,
    type: success ? 'job.recovered' : 'job.failed',
    run: { id: ++runs, fired_at: toSeconds(Date.now()) },
  });
  return { tenant: 'acme', job: event.job, run: event.run, notify };
}
