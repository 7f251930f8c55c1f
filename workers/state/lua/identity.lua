#!lua flags=allow-oom
-- Returns the format, salt and number of shards, storing those given if the state is new.
local meta = KEYS[1] .. 'meta'
if redis.call('HEXISTS', meta, 'format') == 0 then
  redis.call('HSET', meta, 'format', ARGV[1], 'salt', ARGV[2], 'shards', ARGV[3])
end
return redis.call('HMGET', meta, 'format', 'salt', 'shards')
