-- The open impressions: a large map packed into small hashes, which Redis stores compactly. A field's first four
-- bytes choose its bucket. It grows by linear hashing: buckets are split in turn, so it is never rebuilt in one go.
local FIRST_SPAN, FANOUT, LOAD = 16384, 4, 20
local call, pack, read = redis.call, struct.pack, struct.unpack

-- Calls `command` on `key` with all of `values`, in slices that fit Lua's stack.
local function call_with_all(command, key, values)
  for first = 1, #values, 4000 do call(command, key, unpack(values, first, math.min(first + 3999, #values))) end
end

local function open_map()
  local meta, root = KEYS[1] .. 'meta', KEYS[1] .. 'open:'
  local stored = call('HMGET', meta, 'open:entries', 'open:span', 'open:split')
  local map = {entries = tonumber(stored[1] or 0)}
  local span, split = tonumber(stored[2] or FIRST_SPAN), tonumber(stored[3] or 0)

  function map.bucket(number) return pack('<c0I4', root, number) end

  function map.key(hash)
    local number = hash % span
    if number < split then number = hash % (span * FANOUT) end
    return pack('<c0I4', root, number)
  end

  -- Bucket numbers are below this; some are not in use yet.
  function map.limit() return split > 0 and span * FANOUT or span end

  function map.make_room(more)
    while map.entries + more > (span + split * (FANOUT - 1)) * LOAD do
      local key, parts, wider = map.bucket(split), {}, span * FANOUT
      local items = call('HGETALL', key)
      for number = split, wider - 1, span do parts[number] = {} end
      for i = 1, #items, 2 do
        local part = parts[read('<I4', items[i]) % wider]
        local size = #part
        part[size + 1], part[size + 2] = items[i], items[i + 1]
      end
      call('DEL', key)
      for number, part in pairs(parts) do call_with_all('HSET', map.bucket(number), part) end
      split = split + 1
      if split == span then span, split = wider, 0 end
    end
  end

  function map.save()
    call('HSET', meta, 'open:entries', map.entries, 'open:span', span, 'open:split', split)
  end

  return map
end
