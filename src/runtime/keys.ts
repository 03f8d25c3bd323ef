export const INBOX_QUEUE = 'inbox';
export const DELIVERIES_QUEUE = 'deliveries';

/**
 * Every key name, for the Lua scripts; docs/architecture.md says what each holds.
 * A channel id is free text, so it always comes last and cannot spell another key.
 */
export const keysLua = `
local function inboxKey(name) return prefix .. '${INBOX_QUEUE}:' .. name end
local function queueKey(name) return prefix .. '${DELIVERIES_QUEUE}:' .. name end
local function fleetKey(name) return prefix .. 'fleet:' .. name end
local function channelKey(channelId) return prefix .. 'channel:' .. channelId end
local function channelsKey(name) return prefix .. 'channels:' .. name end
local function historyKey(name) return prefix .. 'history:' .. name end
local function seenKey(shard) return prefix .. 'seen:' .. shard end
local function incidentKey(jobId) return prefix .. 'incident:' .. jobId end
local function runsKey(jobId) return prefix .. 'runs:' .. jobId end
local function orderKey(jobId, channelId) return prefix .. 'order:' .. jobId .. ':' .. channelId end
local function unsentKey(jobId, channelId) return prefix .. 'unsent:' .. jobId .. ':' .. channelId end
local function gateKey(kind, owner) return prefix .. 'gate:' .. kind .. ':' .. owner end
`;
