#!lua flags=allow-oom
-- Returns a partition's offset, storing the one given if it has none.
redis.call('HSETNX', KEYS[1] .. 'offsets', ARGV[1], ARGV[2])
return redis.call('HGET', KEYS[1] .. 'offsets', ARGV[1])
