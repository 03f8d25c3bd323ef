export { checkDiscord, startDiscord } from './discord.js';
export { checkSlack, startSlack } from './slack.js';
export type { Answer, Shown, StandIn, Verdict } from './stand-in.js';
export { checkTelegram, startTelegram } from './telegram.js';
