-- Moves a partition's offset from `from` to `to`, if it stands at `from`. Returns whether it did, and where it now
-- stands: -1 for a partition never seen. Only then may the batch be applied, which disposes of every replay.
local function advance(source, from, to)
  local stored = redis.call('HGET', KEYS[1] .. 'offsets', source)
  if stored ~= from then return false, tonumber(stored or -1) end
  redis.call('HSET', KEYS[1] .. 'offsets', source, to)
  return true, tonumber(to)
end
