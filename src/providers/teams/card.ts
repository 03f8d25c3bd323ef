import { writeSender } from '../chat/markup.js';
import type { Foot } from '../foot.js';
import type { Summary } from '../summary.js';

interface Style {
  weight?: 'Bolder';
  size?: 'Small' | 'Medium';
  color?: string;
  fontType?: 'Monospace';
  isSubtle?: boolean;
  selectAction?: object;
}

export const COLOURS: Readonly<Record<Summary['tone'], string>> = {
  bad: 'Attention',
  good: 'Good',
  test: 'Accent',
};

/** Unlike a TextBlock, a run reads no Markdown. It does expand `{{DATE(…)}}`, unless that is broken up. */
export function run(text: string, style: Style = {}): object {
  return { type: 'TextRun', text: text.replace(/\{(?=\{)/g, '{\u200b'), ...style };
}

export function paragraph(inlines: readonly (object | null)[], spacing?: 'None' | 'Medium'): object {
  return { type: 'RichTextBlock', spacing, inlines: inlines.filter(Boolean) };
}

export function openUrl(url: string, title: string): object {
  return { type: 'Action.OpenUrl', title, url };
}

export function footBlocks(smallPrint: string, foot: Foot): object[] {
  const small = { size: 'Small', isSubtle: true } as const;
  const links = foot.links.flatMap(({ address, label }) => [
    run(' · ', small),
    run(label, { size: 'Small', selectAction: openUrl(address, label) }),
  ]);
  return [
    paragraph([run(smallPrint, small)], 'Medium'),
    paragraph([run(writeSender(foot), small), ...links], 'None'),
  ];
}

/** Version 1.2 is the first with runs, and every Teams client shows it. */
export function teamsBody(body: readonly (object | null)[], actions?: readonly object[]): string {
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.2',
    msteams: { width: 'Full' },
    body: body.filter(Boolean),
    actions,
  };
  return JSON.stringify({
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }],
  });
}
