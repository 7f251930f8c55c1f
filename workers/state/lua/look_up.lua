#!lua flags=no-writes
-- With 'users', returns for the given users (8 bytes each) every field and its count as 29 bytes.
-- With 'clicked', returns for the given impressions (12 bytes each) '1', '0', or '?' for one no longer remembered.
-- include buckets
-- include records
local wanted, found = ARGV[2], {}
if ARGV[1] == 'users' then
  local users = open_map('users')
  for at = 1, #wanted, 8 do
    local user = string.sub(wanted, at, at + 7)
    local items = call('HGETALL', users.key((read('<I4', user))))
    for i = 1, #items, 2 do
      if string.sub(items[i], 1, 8) == user then found[#found + 1] = pack('<c21i8', items[i], tonumber(items[i + 1])) end
    end
  end
else
  local open = open_map('open')
  for at = 1, #wanted, 12 do
    local id = string.sub(wanted, at, at + 11)
    local record = call('HGET', open.key((read('<I4', id))), id)
    found[#found + 1] = record and #record == SHOWN_BYTES and tostring((select(5, read(SHOWN, record)))) or '?'
  end
end
return table.concat(found)
