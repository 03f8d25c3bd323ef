-- Scripts know a channel, a cron job or an event by its name: its id, after its tenant and a tab if it has one.
-- No id or tenant holds a tab, so no two share a name. base/names.ts is the other side.

local names = {}

function names.of(tenant, id)
  return tenant and tenant .. '\t' .. id or id
end

function names.tenantOf(name)
  local tab = string.find(name, '\t', 1, true)
  return tab and string.sub(name, 1, tab - 1)
end

function names.idOf(name)
  return string.sub(name, (string.find(name, '\t', 1, true) or 0) + 1)
end

-- For a key that may outlive the erasure of a tenant.
function names.digest(text)
  return string.sub(redis.sha1hex(text), 1, 20)
end

return names
