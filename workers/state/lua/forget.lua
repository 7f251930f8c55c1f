#!lua flags=allow-oom
-- Takes a user ('' for every user) out of a range of one map's buckets. Returns how many entries had them, and the
-- map's limit. Entries only ever move to higher buckets, so a rising walk meets them all.
-- include buckets
-- include records
local name, user = ARGV[1], ARGV[2]
local map, found = open_map(name), 0
local function is_wanted(hash) return hash ~= NOBODY and (user == '' or hash == user) end

for number = tonumber(ARGV[3]), math.min(tonumber(ARGV[4]), map.limit()) - 1 do
  local key = map.bucket(number)
  local items = call('HGETALL', key)
  for i = 1, #items, 2 do
    local field, value = items[i], items[i + 1]
    if name == 'users' and is_wanted(string.sub(field, 1, 8)) then
      call('HDEL', key, field)
      map.entries, found = map.entries - 1, found + 1
    elseif name == 'open' and #value == SHOWN_BYTES then
      local due, cell, its_user, time, clicked, delay = read(SHOWN, value)
      if is_wanted(its_user) then
        call('HSET', key, field, pack(SHOWN, due, cell, NOBODY, time, clicked, delay))
        found = found + 1
      end
    end
  end
end
map.save()
return {found, map.limit()}
