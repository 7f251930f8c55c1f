#!lua flags=allow-oom
-- Hands a publisher the next creatives that no other is publishing, under a rising sequence number.
-- Arguments: the model version that it is ready for, the claim's lifetime, and the most to take from each lane.
-- include clock
-- include queue
local root, call, now = KEYS[1], redis.call, seconds()
local meta = call('HMGET', root .. 'meta', 'creatives:serving', 'levels', 'sequence')
local serving, levels = meta[1] or '', meta[2] or ''
if serving ~= ARGV[1] then return {serving, levels, 0, 0, ''} end

local busy, busy_count, claims = {}, 0, call('HGETALL', root .. 'claims')
for i = 1, #claims, 2 do
  local keys = string.sub(claims[i + 1], 9)
  if struct.unpack('<d', claims[i + 1]) < now then
    call('HDEL', root .. 'claims', claims[i])
    enqueue(keys, COUNTS)
  else
    for at = 1, #keys, 8 do busy[string.sub(keys, at, at + 7)] = true end
    busy_count = busy_count + #keys / 8
  end
end

-- Bulk work gets every other turn, so that counts which never stop moving do not starve it.
local function order()
  if ARGV[3 + BULK] ~= '0' and call('HINCRBY', root .. 'meta', 'turn', 1) % 2 == 0 then return {ARRIVED, BULK, COUNTS} end
  return {ARRIVED, COUNTS, BULK}
end

if call('EXISTS', root .. 'due') == 0 then return {serving, levels, 0, 0, ''} end
for _, lane in ipairs(order()) do
  local most, keys = tonumber(ARGV[3 + lane]), {}
  local waiting = call('ZRANGEBYSCORE', root .. 'due', lane * LANE, (lane + 1) * LANE, 'LIMIT', 0, most + busy_count)
  for _, key in ipairs(waiting) do
    if not busy[key] and #keys < most then keys[#keys + 1] = key end
  end
  if #keys > 0 then
    -- Tied to the clock, so that it also rises across a restore from an older snapshot.
    local sequence = math.max(tonumber(meta[3] or 0) + 1, math.floor(now * 1000))
    call('ZREM', root .. 'due', unpack(keys))
    call('HSET', root .. 'meta', 'sequence', sequence)
    call('HSET', root .. 'claims', sequence, struct.pack('<d', now + ARGV[2]) .. table.concat(keys))
    return {serving, levels, sequence, lane, table.concat(keys)}
  end
end
return {serving, levels, 0, 0, ''}
