#!lua flags=allow-oom
-- Ends a claim whose scores Kafka has taken.
-- Arguments: its sequence, keys and levels' version, then each creative's key, receipt and message ('' if retired).
-- include clock
-- include queue
local root, call = KEYS[1], redis.call
-- The claim ran out, so these scores may have landed on top of newer ones.
if call('HDEL', root .. 'claims', ARGV[1]) == 0 then return enqueue(ARGV[2], COUNTS) end
local meta = call('HMGET', root .. 'meta', 'position', 'levels')
-- The levels moved meanwhile, so the next refit must look at these scores.
if (meta[2] or '') ~= ARGV[3] then call('HINCRBY', root .. 'meta', 'changes', 1) end
-- Readers follow this number. Sequences will not do for that, since claims end out of order.
local position = string.format('%.0f', math.max(tonumber(meta[1] or 0) + 1, seconds() * 1000))
call('HSET', root .. 'meta', 'position', position)
for at = 4, #ARGV, 3 do
  local key, message = ARGV[at], ARGV[at + 2]
  call('HSET', root .. 'receipts', key, ARGV[at + 1])
  if message == '' then call('HDEL', root .. 'scores', key) else call('HSET', root .. 'scores', key, message) end
  call('ZADD', root .. 'published', position, key)
end
