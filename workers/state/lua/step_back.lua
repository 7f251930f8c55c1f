#!lua flags=allow-oom
-- Serves an earlier version of a kind ('' for none) in place of the one named, if that one still serves.
local kind, from, to, hold = unpack(ARGV)
local meta = KEYS[1] .. 'meta'
if redis.call('HGET', meta, kind .. ':serving') ~= from then return 0 end
redis.call('HSET', meta, kind .. ':serving', to)
if hold == '1' then redis.call('HSET', meta, kind .. ':held', 1) end
return 1
