const DAY_MS = 24 * 3_600_000;
// Longer than a yearly job's wait for its next run.
const INCIDENT_KEPT_MS = 400 * DAY_MS;
// More than the largest array, and a day of a job that runs every minute.
const RUNS_REMEMBERED = 1500;
const RUNS_KEPT_MS = 7 * DAY_MS;

export interface RunFacts {
  id: string;
  isSuccess: boolean;
  firedAt: string;
  rules: { channel: string; wantsFailed: boolean; threshold: number; repeatEvery: number | undefined }[];
}

/**
 * `decide` counts one run and says which channels hear of the incident. The incident's hash has a field for each
 * channel whose threshold was reached: the count of failures when it was last told, or 0 if it did not ask to be.
 * The count is negative if that alert was refused at intake, so that the channel is told once it has been mended.
 */
export const incidentsLua = `
local function decideFailure(key, run, isRefused)
  local failures, channels = call('HINCRBY', key, 'failures', 1), {}
  call('HSETNX', key, 'startedAt', run.firedAt)
  call('PEXPIRE', key, ${INCIDENT_KEPT_MS})
  for _, rule in ipairs(run.rules) do
    local field = 'channel:' .. rule.channel
    local toldAt = tonumber(call('HGET', key, field)) or 0
    local isDue = toldAt == 0 and failures >= rule.threshold
      or toldAt ~= 0 and rule.repeatEvery and failures - math.abs(toldAt) >= rule.repeatEvery
      or toldAt < 0 and not isRefused(rule.channel)
    if isDue and rule.wantsFailed then
      call('HSET', key, field, isRefused(rule.channel) and -failures or failures)
      table.insert(channels, rule.channel)
    elseif isDue then
      call('HSETNX', key, field, 0)
    end
  end
  return { failures, call('HGET', key, 'startedAt'), channels }
end

local function decideSuccess(key, run)
  local incident, channels = readFields(key, 'failures', 'startedAt'), {}
  if not incident.failures then return end
  for _, rule in ipairs(run.rules) do
    if call('HEXISTS', key, 'channel:' .. rule.channel) == 1 then table.insert(channels, rule.channel) end
  end
  call('DEL', key)
  return { tonumber(incident.failures), incident.startedAt, channels }
end

-- Gives { failures, startedAt, channel ids }, or nothing when no channel is to be told.
local function decide(jobId, run, isRefused)
  -- Newest first, each run followed by what was decided for it.
  local runs, name = runsKey(jobId), (run.isSuccess and 's' or 'f') .. run.id
  local position = call('LPOS', runs, name)
  if position then
    local remembered = call('LINDEX', runs, position + 1)
    return remembered ~= '' and cjson.decode(remembered) or nil
  end
  local decision = (run.isSuccess and decideSuccess or decideFailure)(incidentKey(jobId), run, isRefused)
  if decision and #decision[3] == 0 then decision = nil end
  call('LPUSH', runs, decision and cjson.encode(decision) or '', name)
  call('LTRIM', runs, 0, ${2 * RUNS_REMEMBERED - 1})
  call('PEXPIRE', runs, ${RUNS_KEPT_MS})
  return decision
end
`;
