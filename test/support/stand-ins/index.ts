export { checkDiscord, startDiscord } from './discord.js';
export { checkSlack, startSlack } from './slack.js';
export type { Answer, Shown, StandIn, Verdict } from './stand-in.js';
export { checkTelegram, startTelegram } from './telegram.js';

/** The names that a certificate for the stand-ins must hold. */
export const STAND_IN_HOSTS = ['hooks.slack.com', 'discord.com', 'api.telegram.org'];
