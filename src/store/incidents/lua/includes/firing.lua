-- The order in which runs were fired, which need not be the order of their reports: by time, and then by id.

local firing = {}

-- `incident` has the stored `lastFiredAt` and `lastRun`.
function firing.isBeforeLatestFailure(run, incident)
  local firedAt = incident.lastFiredAt or ''
  if run.firedAt ~= firedAt then
    return run.firedAt < firedAt
  end
  return incident.lastRun ~= nil and tonumber(run.id) < tonumber(incident.lastRun)
end

return firing
