#!lua flags=allow-oom
-- Moves a partition's offset up to the one given.
local stored = tonumber(redis.call('HGET', KEYS[1] .. 'offsets', ARGV[1]) or -1)
if stored < tonumber(ARGV[2]) then redis.call('HSET', KEYS[1] .. 'offsets', ARGV[1], ARGV[2]) end
