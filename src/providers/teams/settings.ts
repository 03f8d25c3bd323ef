import { z } from 'zod';
import { pastedUrl, type Normalised } from '../chat/pasted-url.js';
import { readerFields } from '../reader.js';

const DOMAINS = [
  'api.powerplatform.com',
  'api.gov.powerplatform.microsoft.us',
  'api.high.powerplatform.microsoft.us',
  'api.appsplatform.us',
  'api.powerplatform.partner.microsoftonline.cn',
  'logic.azure.com',
  'logic.azure.us',
  'logic.azure.cn',
];
const CONNECTOR_HOST = /(^|\.)(webhook|outlook)\.office(365)?\.(com|us)$/;

/** Microsoft changes the path's shape from time to time, so it is kept as it is. */
function normalise({ origin, hostname, pathname, search }: URL): Normalised {
  if (CONNECTOR_HOST.test(hostname)) {
    return {
      problem:
        'is an Office 365 connector, which Microsoft has retired. In Teams, open the channel\'s Workflows and add "Send webhook alerts to a channel"',
    };
  }
  if (!DOMAINS.some((domain) => hostname.endsWith(`.${domain}`)))
    return { problem: 'is not on a host of Microsoft Workflows' };
  if (!pathname.includes('/triggers/')) return { problem: 'is not a whole webhook URL' };
  // As it is copied out of an HTML page.
  const query = search.replace(/&(amp;)+/g, '&');
  if (!new URLSearchParams(query).get('sig'))
    return { problem: 'has no sig=; set "Who can trigger the flow" to Anyone, and copy all of the link' };
  return origin + pathname + query;
}

export const schema = z.strictObject({
  url: pastedUrl(
    'what "Copy webhook link" gives for the workflow, such as https://….api.powerplatform.com/…&sig=…',
    normalise,
  ),
  ...readerFields,
});
