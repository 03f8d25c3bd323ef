-- A server may refuse all our logins after so many failed ones. Those are shared out, so that they never come to that
-- many, and so that bad credentials hold up neither channels that work nor, when they are one tenant's, anyone else.

local names = require('redis/names')

local logins = {}

-- For channels that have not been seen to work, and for those whose credentials may have been revoked since.
local PARTS = { unproven = 0.6, proven = 0.3 }
-- Of either part, a tenant gets a third of the burst and half of the refill.
local TENANT_BURST, TENANT_REFILL = 1 / 3, 1 / 2

-- The names of the parts that the channel draws on, from the narrowest to the widest.
function logins.partsOf(channel)
  if not channel.logsIn then
    return {}
  end
  local standing = channel.succeededAt and 'proven' or 'unproven'
  return channel.tenant and { standing .. ':' .. names.digest(channel.tenant), standing } or { standing }
end

function logins.bucketOf(part, whole)
  local standing, tenant = string.match(part, '^(%a+)(.*)$')
  local burst, refillMs = whole.burst * PARTS[standing], whole.refillMs / PARTS[standing]
  if tenant ~= '' then
    burst, refillMs = burst * TENANT_BURST, refillMs / TENANT_REFILL
  end
  return { burst = math.max(1, math.floor(burst)), refillMs = refillMs }
end

return logins
