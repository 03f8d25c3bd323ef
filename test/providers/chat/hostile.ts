import fc from 'fast-check';

const markup = fc.constantFrom(
  ...'< > & &amp; " \\ ` ``` * _ | [ ]( ) : <!channel> <@1> @everyone /start </code> 🔥'.split(' '),
  ...['\ud83d', '\udd25', '\0', '\n', '\r', ' ', '\u200b', '\u202e', '\x1b[31m'],
);
const piece = fc.string({ unit: fc.oneof(markup, fc.string({ unit: 'binary', maxLength: 2 })) });
export const anyText = fc.oneof(
  piece,
  fc.tuple(piece, fc.oneof(piece, markup), fc.nat(3000)).map(([start, part, times]) => {
    return (start + part.repeat(times)).slice(0, 8192);
  }),
);
export const anyLink = fc.oneof(
  anyText,
  fc.webUrl({ withQueryParameters: true, withFragments: true }),
  fc
    .tuple(fc.constantFrom('https://', 'https://a.example/', 'http://a.example?'), anyText)
    .map((parts) => parts.join('')),
);
