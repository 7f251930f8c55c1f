-- Samples are kept in lists of chunks. A chunk starts with its number of rows, and `meta` has each list's total.
local function rows_of(chunk) return (struct.unpack('<I4', chunk)) end

local function pop_samples(list)
  return redis.call('HINCRBY', KEYS[1] .. 'meta', list, -rows_of(redis.call('LPOP', KEYS[1] .. list)))
end

-- The oldest chunks make room for the new one.
local function push_samples(list, chunk, most_rows)
  redis.call('RPUSH', KEYS[1] .. list, chunk)
  local rows = redis.call('HINCRBY', KEYS[1] .. 'meta', list, rows_of(chunk))
  while rows > most_rows do rows = pop_samples(list) end
end
