#!lua
-- Takes the next version id of a kind. It is above any that the caller has seen, in case Redis has lost its tail.
local meta, field = KEYS[1] .. 'meta', ARGV[1] .. ':versions'
local version = math.max(tonumber(redis.call('HGET', meta, field) or 0), tonumber(ARGV[2])) + 1
redis.call('HSET', meta, field, version)
redis.call('SADD', KEYS[1] .. 'stored-versions:' .. ARGV[1], version)
return version
