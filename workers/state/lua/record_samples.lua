#!lua
-- Stores a chunk of unlabelled samples. Arguments: the chunk, the most rows to keep, and the seconds of allowance
-- that it uses up. Returns the seconds by which all workers together are ahead of their allowance.
-- include clock
-- include samples
local meta, now = KEYS[1] .. 'meta', seconds()
if redis.call('LINDEX', KEYS[1] .. 'samples:unlabelled', -1) ~= ARGV[1] then
  push_samples('samples:unlabelled', ARGV[1], tonumber(ARGV[2]))
end
local paid_off_at = math.max(tonumber(redis.call('HGET', meta, 'samples:paid-off-at') or 0), now) + ARGV[3]
redis.call('HSET', meta, 'samples:paid-off-at', string.format('%.6f', paid_off_at))
return string.format('%.6f', paid_off_at - now)
