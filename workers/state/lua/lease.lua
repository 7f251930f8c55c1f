#!lua flags=allow-oom
-- Takes or renews a lease for some milliseconds, or with 0 gives it up. Arguments: its key, the holder, the time.
local holder = redis.call('GET', ARGV[1])
if holder and holder ~= ARGV[2] then return 0 end
if ARGV[3] == '0' then redis.call('DEL', ARGV[1]) else redis.call('SET', ARGV[1], ARGV[2], 'PX', ARGV[3]) end
return 1
