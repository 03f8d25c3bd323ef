-- Many pieces of work in one script, of which a damaged one must not stop the others.

local batch = {}

-- A bug or a damaged record. Anything else is taken for trouble with Redis itself, which passes.
local RECURRING =
  { '^WRONGTYPE', '^user_script:', '^ERR [%a ]*value is not', 'arguments must be strings or integers' }

-- Gives `{ value }`, or `{ fault }` for an error that will recur, or `{ trouble }` for any other.
function batch.try(work, ...)
  local isDone, result = pcall(work, ...)
  if isDone then
    return { value = result }
  end
  local problem = type(result) == 'table' and result.err or tostring(result)
  for _, pattern in ipairs(RECURRING) do
    if string.find(problem, pattern) then
      return { fault = problem }
    end
  end
  return { trouble = problem }
end

-- The same, but trouble ends the script, so that nothing later overtakes what met it.
function batch.tryInTurn(work, ...)
  local result = batch.try(work, ...)
  if result.trouble then
    error(redis.error_reply(result.trouble))
  end
  return result
end

-- `try` is one of the two above.
function batch.each(items, work, try)
  local results = {}
  for index, item in ipairs(items) do
    results[index] = (try or batch.try)(work, item)
  end
  return results
end

return batch
