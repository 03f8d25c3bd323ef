import { createHash } from 'node:crypto';
import type { Destination } from '../providers/registry.js';

export const CHANNEL_FORMAT = 1;
export const FAILING_AFTER = 5;
export const channelStatuses = ['active', 'failing', 'gone', 'disabled'] as const;
export type ChannelStatus = (typeof channelStatuses)[number];

/** The fields of a stored channel that can be read without a key. */
export interface OpenFields {
  destination: string;
  paceKey: string;
  paceMs: number;
}

export function openFieldsOf(destination: Destination): OpenFields {
  const pace = destination.pace();
  return {
    destination: destination.describe().masked,
    paceKey: createHash('sha256').update(pace.destination).digest('base64url').slice(0, 16),
    paceMs: pace.intervalMs,
  };
}

export const channelLua = `
local function readChannel(id)
  local channel = readFields(channelKey(id), 'type', 'sealed', 'learned', 'revision', 'paceKey', 'paceMs',
    'disabled', 'deletedAt', 'failures', 'succeededAt', 'probeAt', 'goneUntil', 'reason')
  channel.id = id
  channel.paceMs = tonumber(channel.paceMs) or 0
  channel.failures = tonumber(channel.failures) or 0
  return channel
end

-- Why this channel takes no deliveries, if it does not.
local function closedReason(channel)
  if not channel.sealed then
    local what = channel.deletedAt and ' was deleted.' or ' is not stored. Store it, or send its whole definition.'
    return { code = 'unknown_channel', message = 'Channel ' .. channel.id .. what }
  end
  if channel.disabled then
    return { code = 'channel_disabled', message = 'Channel ' .. channel.id .. ' was disabled by an operator.' }
  end
end

-- Works the status out from the fields, and keeps the lists by status in step.
local function updateStatus(id)
  local channel = readFields(channelKey(id), 'status', 'disabled', 'goneUntil', 'failures')
  local status = channel.disabled and 'disabled' or channel.goneUntil and 'gone'
    or (tonumber(channel.failures) or 0) >= ${FAILING_AFTER} and 'failing' or 'active'
  if status == channel.status then return end
  if channel.status then call('ZREM', channelsKey(channel.status), id) end
  call('ZADD', channelsKey(status), call('ZSCORE', channelsKey('all'), id), id)
  call('HSET', channelKey(id), 'status', status)
end

local function forgetFailures(id)
  call('HDEL', channelKey(id), 'failures', 'probeAt', 'goneUntil', 'reason')
  updateStatus(id)
end
`;

/** Counts the channels that each key seals, which says which keys are in use. */
export const keyCountLua = `
local function countKey(sealed, change)
  local keyId = string.match(sealed, '^[^.]*')
  if call('HINCRBY', channelsKey('keys'), keyId, change) <= 0 then call('HDEL', channelsKey('keys'), keyId) end
end
`;
