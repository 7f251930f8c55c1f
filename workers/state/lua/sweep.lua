#!lua flags=allow-oom
-- Removes what has fallen due from the next few buckets of each map, at a pace of one pass in `period` seconds.
-- Arguments: a time, the partitions' end offsets at that time, and the two maps' periods.
-- include clock
-- include buckets
-- include records
local MOST_BUCKETS = 1500
local meta, now = KEYS[1] .. 'meta', seconds()

-- Only once every event that had reached Kafka by a time is applied may what fell due before it go.
local caught_up, horizon = 1, tonumber(call('HGET', meta, 'horizon') or 0)
for source, offset in pairs(cjson.decode(ARGV[2])) do
  if tonumber(call('HGET', KEYS[1] .. 'offsets', source) or -1) < offset then caught_up = 0 end
end
if caught_up == 1 and tonumber(ARGV[1]) > horizon then
  horizon = tonumber(ARGV[1])
  call('HSET', meta, 'horizon', ARGV[1])
end

local unmatched_clicks, unmatched_conversions, behind = 0, 0, 0

local function impression_is_due(_, record)
  if read('<I4', record) >= horizon then return false end
  if #record == SHOWN_BYTES then
    local _, _, _, _, clicked, delay = read(SHOWN, record)
    if clicked == 0 and delay > 0 then unmatched_conversions = unmatched_conversions + 1 end
  else
    local _, click_time, conversion_time = read(WAITING, record)
    if click_time ~= NEVER then unmatched_clicks = unmatched_clicks + 1 end
    if conversion_time ~= NEVER then unmatched_conversions = unmatched_conversions + 1 end
  end
  return true
end

-- No join depends on a user's counts, so they go on time even while the workers are behind.
local function user_count_is_due(field) return read('<I4', field, 17) < now end

local function sweep(name, period, is_due)
  local map = open_map(name)
  local stored = call('HMGET', meta, name .. ':cursor', name .. ':swept')
  local cursor, swept = tonumber(stored[1] or 0), math.max(tonumber(stored[2] or now), now - period)
  local each = period / map.limit()
  local owed = math.floor((now - swept) / each)
  if owed > MOST_BUCKETS then owed, behind = MOST_BUCKETS, 1 end
  for _ = 1, owed do
    local key, fields = map.bucket(cursor), {}
    local items = call('HGETALL', key)
    for i = 1, #items, 2 do
      if is_due(items[i], items[i + 1]) then fields[#fields + 1] = items[i] end
    end
    if 2 * #fields < #items then call_with_all('HDEL', key, fields) elseif #fields > 0 then call('DEL', key) end
    map.entries, cursor = map.entries - #fields, (cursor + 1) % map.limit()
  end
  map.save()
  call('HSET', meta, name .. ':cursor', cursor, name .. ':swept', swept + owed * each)
end

if call('EXISTS', KEYS[1] .. 'paused') == 0 then
  sweep('open', tonumber(ARGV[3]), impression_is_due)
  sweep('users', tonumber(ARGV[4]), user_count_is_due)
end
return {caught_up, behind, unmatched_clicks, unmatched_conversions}
