#!lua
-- Stores a model and serves it, in one step. A trainer also passes its lease and the version that it started from,
-- and is refused if it has lost the one, if the other has been replaced, or if a rollback holds.
local kind, version, record, weights, lease, holder, base = unpack(ARGV)
local root, call = KEYS[1], redis.call
local meta = call('HMGET', root .. 'meta', kind .. ':serving', kind .. ':held')
if meta[1] == version then return '' end
if lease then
  if call('GET', lease) ~= holder then return 'another trainer has taken over' end
  if meta[2] then return 'a rollback holds' end
  if (meta[1] or '') ~= base then return 'the serving model changed during training' end
end
call('SET', root .. 'weights:' .. kind .. ':' .. version, weights)
call('HSET', root .. 'models:' .. kind, version, record)
call('HSET', root .. 'meta', kind .. ':serving', version)
return ''
