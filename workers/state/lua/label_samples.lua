#!lua flags=allow-oom
-- Replaces the oldest unlabelled chunks with one labelled chunk, unless they have been taken since they were read.
-- Arguments: the first of them, how many they are, the labelled chunk, and the most rows to keep.
-- include samples
if redis.call('LINDEX', KEYS[1] .. 'samples:unlabelled', 0) ~= ARGV[1] then return end
for _ = 1, tonumber(ARGV[2]) do pop_samples('samples:unlabelled') end
if rows_of(ARGV[3]) > 0 then push_samples('samples:labelled', ARGV[3], tonumber(ARGV[4])) end
