-- Creatives that need a new score wait in one sorted set, by lane and then by age. See outbox.py for the lanes.
local LANE, ARRIVED, COUNTS, BULK = 1e10, 0, 1, 2

-- `keys` are creative keys, 8 bytes each. One that is already waiting keeps its better place.
local function enqueue(keys, lane)
  local score = string.format('%.3f', lane * LANE + seconds())
  for first = 1, #keys, 8000 do
    local arguments = {}
    for at = first, math.min(first + 7999, #keys), 8 do
      local size = #arguments
      arguments[size + 1], arguments[size + 2] = score, string.sub(keys, at, at + 7)
    end
    redis.call('ZADD', KEYS[1] .. 'due', 'LT', unpack(arguments))
  end
end
