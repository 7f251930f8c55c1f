#!lua flags=allow-oom
-- Removes what has fallen due from the next few buckets of impressions and lists of users, one pass to a period.
-- Arguments: a time, the partitions' end offsets at that time, and the two periods in seconds.
-- include clock
-- include buckets
-- include records
-- include user_log
local MOST_WORK = 30000 -- In entries looked at.
local meta, now = KEYS[1] .. 'meta', seconds()

-- Only once every event that had reached Kafka by a time is applied may what fell due before it go.
local caught_up, horizon = 1, tonumber(call('HGET', meta, 'horizon') or 0)
for source, offset in pairs(cjson.decode(ARGV[2])) do
  if tonumber(call('HGET', KEYS[1] .. 'offsets', source) or -1) < offset then caught_up = 0 end
end
if caught_up == 1 and tonumber(ARGV[1]) > horizon then
  horizon = tonumber(ARGV[1])
  call('HSET', meta, 'horizon', ARGV[1], 'open:visited', 0)
end

local unmatched_clicks, unmatched_conversions, behind = 0, 0, 0

local function impression_is_due(record)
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

local open = open_map()

local function sweep_bucket(number)
  local key, fields = open.bucket(number), {}
  local items = call('HGETALL', key)
  for i = 1, #items, 2 do
    if impression_is_due(items[i + 1]) then fields[#fields + 1] = items[i] end
  end
  if 2 * #fields < #items then call_with_all('HDEL', key, fields) elseif #fields > 0 then call('DEL', key) end
  open.entries = open.entries - #fields
  return #items / 2
end

-- Returns how many it has visited, which is at most `most`.
local function sweep(name, period, limit, most, visit)
  local stored = call('HMGET', meta, name .. ':cursor', name .. ':swept')
  local cursor, swept = tonumber(stored[1] or 0), math.max(tonumber(stored[2] or now), now - period)
  local each, done, work = period / limit, 0, 0
  local owed = math.min(most, math.floor((now - swept) / each))
  while done < owed and work < MOST_WORK do done, work = done + 1, work + 4 + visit((cursor + done) % limit) end
  if done < owed then behind = 1 end
  call('HSET', meta, name .. ':cursor', (cursor + done) % limit, name .. ':swept', swept + done * each)
  return done
end

if call('EXISTS', KEYS[1] .. 'paused') == 0 then
  -- While the workers are behind and the horizon stands, a second pass would find nothing and only hold them up.
  local unvisited = open.limit() - (call('HGET', meta, 'open:visited') or 0)
  call('HINCRBY', meta, 'open:visited', sweep('open', tonumber(ARGV[3]), open.limit(), unvisited, sweep_bucket))
  open.save()
  -- No join depends on a user's counts, so they go on time even while the workers are behind.
  local limit = user_log.limit
  sweep('users', tonumber(ARGV[4]), limit, limit, function(node) return user_log.tidy(node, now) end)
end
return {caught_up, behind, unmatched_clicks, unmatched_conversions}
