import { shortenMiddle, toSeconds } from '../../base/text.js';
import { BOARD_PATH } from '../access.js';
import { assets } from './assets.js';
import { clock } from './format.js';
import { html, type Html } from './html.js';
import { pathTo } from './paths.js';
import type { Result } from './result.js';
import type { Page, Section } from './visit.js';

const SECTIONS: [Section, string][] = [
  ['Overview', ''],
  ['Jobs', '/jobs'],
  ['Incidents', '/incidents'],
  ['Deliveries', '/deliveries'],
  ['Channels', '/channels'],
  ['Tenants', '/tenants'],
  ['Notices', '/notices'],
];

const style = pathTo(assets.style.route, { v: assets.style.version });
const icon = pathTo(assets.icon.route, { v: assets.icon.version });

function navigation(current: Section | undefined): Html {
  const links = SECTIONS.map(
    ([name, page]) => html`<a href="${pathTo(page)}" aria-current="${String(name === current)}">${name}</a>`,
  );
  return html`<nav aria-label="Sections">${links}</nav>`;
}

// It posts, so that a credential pasted by mistake is in no URL, and so in no history or proxy's log.
const searchBox = html`<form
  role="search"
  aria-label="Everything"
  method="post"
  action="${pathTo('/search')}"
>
  <input
    type="search"
    name="id"
    required
    aria-label="A name, or the id of a tenant, cron job, channel, event or delivery"
    placeholder="A name or any id"
    accesskey="/"
    autocomplete="off"
    autocapitalize="off"
    spellcheck="false"
  />
  <button>Search</button>
</form>`;

/** A result takes the focus, so that a screen reader starts with it. */
export function layout(
  { title, section, body }: Page,
  result: Result | undefined,
  shown: string | undefined,
): Html {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <title>${shortenMiddle(title, 80, '…')} · CronEngine Notify</title>
        <link rel="stylesheet" href="${style}" />
        <link rel="icon" href="${icon}" />
      </head>
      <body>
        <header class="top">
          <a class="skip" href="#main">Skip to the content</a>
          <a class="brand" href="${pathTo('')}"
            ><img src="${icon}" alt="" width="26" height="26" /><span>CronEngine Notify</span></a
          >
          ${searchBox} ${navigation(section)}
        </header>
        <main id="main">
          ${result && html`<p class="note result ${result.tone}" role="status" tabindex="-1" autofocus>${result.text}</p>`}
          ${body}
        </main>
        <form id="act" method="post" hidden><input type="hidden" name="shown" value="${shown}" /></form>
        <footer>
          <span>As of ${clock(toSeconds(Date.now()))}. Reload for the latest.</span>
          <a href="${BOARD_PATH}">The queues in Bull Board</a>
        </footer>
      </body>
    </html>`;
}
