#!lua flags=allow-oom
-- Takes a user ('' for every user) out of a range of the open impressions' buckets, or of the log of users' counts.
-- Returns how many entries had them, and where the ranges end.
-- include buckets
-- include records
-- include user_log
local user, first, last, found = ARGV[2], tonumber(ARGV[3]), ARGV[4] - 1, 0

if ARGV[1] == 'users' then
  if user ~= '' then return {user_log.forget(user), 0} end
  for node = first, math.min(last, user_log.limit - 1) do found = found + user_log.tidy(node, NEVER) end
  return {found, user_log.limit}
end

-- Entries only ever move to higher buckets, so a rising walk meets them all.
local open = open_map()
for number = first, math.min(last, open.limit() - 1) do
  local key = open.bucket(number)
  local items = call('HGETALL', key)
  for i = 1, #items, 2 do
    if #items[i + 1] == SHOWN_BYTES then
      local due, cell, its_user, time, clicked, delay = read(SHOWN, items[i + 1])
      if its_user ~= NOBODY and (user == '' or its_user == user) then
        call('HSET', key, items[i], pack(SHOWN, due, cell, NOBODY, time, clicked, delay))
        found = found + 1
      end
    end
  end
end
return {found, open.limit()}
