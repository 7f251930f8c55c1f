#!lua flags=no-writes
-- With 'users', returns for the given users (8 bytes each) all their rows.
-- With 'clicked', returns for the given impressions (12 bytes each) '1', '0', or '?' for one no longer remembered.
-- include buckets
-- include records
-- include user_log
local wanted, found = ARGV[2], {}
if ARGV[1] == 'users' then
  for at = 1, #wanted, 8 do user_log.find(string.sub(wanted, at, at + 7), found) end
else
  local open = open_map()
  for at = 1, #wanted, 12 do
    local id = string.sub(wanted, at, at + 11)
    local record = call('HGET', open.key((read('<I4', id))), id)
    found[#found + 1] = record and #record == SHOWN_BYTES and tostring((select(5, read(SHOWN, record)))) or '?'
  end
end
return table.concat(found)
