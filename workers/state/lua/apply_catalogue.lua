#!lua
-- Applies one batch of creatives, tombstones or imported rows, and advances its offset. Arguments: see catalogue.py.
-- include clock
-- include offsets
-- include queue
local root, call = KEYS[1], redis.call
local RECENT = 2 * 86400

-- From `time` on the creative's evidence starts afresh. Workers split that hour's cell there.
local function cut(key, time)
  if time % 3600 == 0 or time < seconds() - RECENT then return end
  call('ZADD', root .. 'cuts', time, struct.pack('<c8I4', key, math.min(time, 4294967295)))
  call('HINCRBY', root .. 'meta', 'cuts', 1)
end

-- Adding partitions moves a key. Across partitions, only the time says which message came last.
local function is_superseded(arrivals, key, time)
  local stored = call('HGET', root .. arrivals, key)
  if stored then
    local stored_time, source = struct.unpack('<ds', stored)
    if source ~= ARGV[1] and stored_time > time then return true end
  end
  call('HSET', root .. arrivals, key, struct.pack('<ds', time, ARGV[1]))
  return false
end

local function apply(kind, key, body, time, covered_until)
  if kind == 'placeholder' then return call('HSET', root .. 'placeholders', key, body) end
  if kind == 'import' then
    if is_superseded('import-arrivals', key, time) then return end
    call('HSET', root .. 'imports', key, body)
    return cut(key, covered_until)
  end
  if is_superseded('arrivals', key, time) then return end
  if kind == 'tombstone' then return call('HSET', root .. 'retired', key, seconds()) end
  -- A body starts with eight bytes that stand for its text.
  local before = call('HGET', root .. 'creatives', key)
  if before and string.sub(before, 1, 8) ~= string.sub(body, 1, 8) then
    call('HSET', root .. 'edits', key, math.floor(time))
    cut(key, math.floor(time))
  end
  call('HSET', root .. 'creatives', key, body)
  call('HDEL', root .. 'retired', key)
end

local pause = call('GET', root .. 'paused')
if pause then return redis.error_reply('PAUSED ' .. pause) end
local applied, offset = advance(ARGV[1], ARGV[2], ARGV[3])
if applied and #ARGV > 3 then
  local arrived, imported = {}, {}
  for at = 4, #ARGV, 5 do
    apply(ARGV[at], ARGV[at + 1], ARGV[at + 2], tonumber(ARGV[at + 3]), tonumber(ARGV[at + 4]))
    table.insert(ARGV[at] == 'import' and imported or arrived, ARGV[at + 1])
  end
  enqueue(table.concat(arrived), ARRIVED)
  enqueue(table.concat(imported), BULK)
  call('ZREMRANGEBYSCORE', root .. 'cuts', 0, seconds() - RECENT)
  call('HINCRBY', root .. 'meta', 'changes', 1)
end
return {offset, applied and 1 or 0}
