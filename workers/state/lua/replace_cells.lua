#!lua flags=allow-oom
-- Replaces the start of each creative's cells with a shorter equivalent, unless another process has done so since.
-- Arguments, repeated: the key, and the length and SHA-1 of what was read, and its replacement.
for at = 1, #ARGV, 4 do
  local stored, length = redis.call('GET', ARGV[at]), tonumber(ARGV[at + 1])
  if stored and redis.sha1hex(string.sub(stored, 1, length)) == ARGV[at + 2] then
    redis.call('SET', ARGV[at], ARGV[at + 3] .. string.sub(stored, length + 1))
  end
end
