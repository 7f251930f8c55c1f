#!lua
-- Joins and counts batches of events in one shard, and advances their offsets. Nothing here can fail part-way.
-- The rows' layouts are in rows.py, and the arguments and reply in events.py.
-- include clock
-- include offsets
-- include buckets
-- include records
-- include user_log
local root, now = KEYS[1], seconds()
local click_window, conversion_window = ARGV[1] * 1e6, ARGV[2] * 1e6
local due, clicked_extra, user_due = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local latest, size_names = tonumber(ARGV[6]), cmsgpack.unpack(ARGV[7])
local IMPRESSION_BYTES, RESPONSE_BYTES, HOUR = 84, 29, 3600

local open = open_map()
local open_key, add_user_row = open.key, user_log.add
local tallies, outcomes, converted_hours = {{}, {}, {}}, {}, {}

local function add(counts, name, amount) counts[name] = (counts[name] or 0) + amount end

local function count(kind, cell, user)
  add(tallies[kind], cell, 1)
  if user ~= NOBODY then add_user_row(pack(USER_ROW, user, sub(cell, 1, 8), kind, 1)) end
end

local function delay_bucket(micros)
  if micros < 1e6 then return 0 end
  return math.min(49, 1 + math.floor(2 * math.log(micros / 1e6) / math.log(2)))
end

-- Applies a click, a conversion or both to a shown impression, and returns its record.
local function settle(record, click_time, conversion_time)
  local its_due, cell, user, time, clicked, delay = read(SHOWN, record)
  local was_converted = clicked == 1 and delay > 0
  if click_time ~= NEVER then
    if click_time - time > click_window then add(outcomes, 'clicks late', 1)
    elseif clicked == 1 then add(outcomes, 'clicks duplicate', 1)
    else
      clicked, its_due = 1, math.min(its_due + clicked_extra, 4294967295)
      count(CLICKS, cell, user)
      add(outcomes, 'clicks counted', 1)
    end
  end
  if conversion_time ~= NEVER then
    if conversion_time - time > conversion_window then add(outcomes, 'conversions late', 1)
    elseif delay > 0 then add(outcomes, 'conversions duplicate', 1)
    else
      delay = 1 + delay_bucket(conversion_time - time)
      add(converted_hours, math.floor(conversion_time / 1e6 / HOUR), 1)
      if clicked == 0 then add(outcomes, 'conversions waiting', 1) end
    end
  end
  if clicked == 1 and delay > 0 and not was_converted then
    count(CONVERSIONS, cell, user)
    call('HINCRBY', root .. 'delays', pack('c8B', sub(cell, 1, 8), delay - 1), '1')
    add(outcomes, 'conversions counted', 1)
  end
  return pack(SHOWN, its_due, cell, user, time, clicked, delay)
end

-- Returns the positions of the rows that had been seen before.
local function apply_impressions(rows)
  local total, repeats, shown, new_entries = #rows / IMPRESSION_BYTES, {}, tallies[IMPRESSIONS], 0
  open.make_room(total)
  for at = 1, #rows, IMPRESSION_BYTES do
    local hash, has_user, id, record, user_row = read('<I4Bc12c38c21', rows, at)
    local key, new = open_key(hash), true
    if call('HSETNX', key, id, record) == 1 then
      new_entries = new_entries + 1
    else
      local stored = call('HGET', key, id)
      if #stored == SHOWN_BYTES then
        new = false
        repeats[#repeats + 1] = (at - 1) / IMPRESSION_BYTES
        add(outcomes, sub(stored, 5, 12) == sub(record, 5, 12) and 'impressions duplicate' or 'impressions conflict', 1)
      else
        local _, click_time, conversion_time = read(WAITING, stored)
        call('HSET', key, id, settle(record, click_time, conversion_time))
      end
    end
    if new then
      -- What count() does, with the row that the worker has already packed: this loop is the hot path.
      local cell = sub(record, 5, 20)
      shown[cell] = (shown[cell] or 0) + 1
      if has_user == 1 then add_user_row(user_row) end
    end
  end
  open.entries = open.entries + new_entries
  if total > #repeats then add(outcomes, 'impressions counted', total - #repeats) end
  return repeats
end

local heard = {}
local function apply_responses(rows)
  open.make_room(#rows / RESPONSE_BYTES)
  for at = 1, #rows, RESPONSE_BYTES do
    local id, time, kind = read('<c12dB', rows, at)
    local key, is_click = open_key((read('<I4', id))), kind == CLICKS
    local click_time, conversion_time = is_click and time or NEVER, is_click and NEVER or time
    local stored, feed = call('HGET', key, id), is_click and 'clicks' or 'conversions'
    heard[feed] = true
    if stored and #stored == SHOWN_BYTES then
      local record = settle(stored, click_time, conversion_time)
      if record ~= stored then call('HSET', key, id, record) end
    else
      local _, earlier_click, earlier_conversion = nil, NEVER, NEVER
      if stored then _, earlier_click, earlier_conversion = read(WAITING, stored) else open.entries = open.entries + 1 end
      add(outcomes, feed .. ((is_click and earlier_click or earlier_conversion) == NEVER and ' waiting' or ' duplicate'), 1)
      call('HSET', key, id,
        pack(WAITING, due, math.min(click_time, earlier_click), math.min(conversion_time, earlier_conversion)))
    end
  end
end

-- Appends the batch's counts to each creative's cells, and marks it dirty.
local function write_counts()
  local rows, dirty, sizes, hours = {}, {}, {{}, {}, {}}, {{}, {}, converted_hours}
  local shown, clicked, converted = unpack(tallies)
  for kind, tally in ipairs(tallies) do
    -- By banner size and start, of which there are few.
    local slots = {}
    for cell, amount in pairs(tally) do
      local creative, slot = read('c8c8', cell)
      slots[slot] = (slots[slot] or 0) + amount
      if kind == IMPRESSIONS or not (shown[cell] or kind == CONVERSIONS and clicked[cell]) then
        local start = read('<I4', slot, 5)
        local row = pack('<c8I4i8i8i8', slot, start - start % HOUR + HOUR,
          shown[cell] or 0, clicked[cell] or 0, converted[cell] or 0)
        local list = rows[creative]
        if list then list[#list + 1] = row else rows[creative], dirty[#dirty + 1] = {row}, creative end
      end
    end
    for slot, amount in pairs(slots) do
      local size, start = read('<I4I4', slot)
      add(sizes[kind], size, amount)
      if kind ~= CONVERSIONS then add(hours[kind], math.floor(start / HOUR), amount) end
    end
  end
  local cells_root, concat = root .. 'cells:', table.concat
  for creative, list in pairs(rows) do call('APPEND', cells_root .. creative, list[2] and concat(list) or list[1]) end
  for kind = IMPRESSIONS, CONVERSIONS do
    for size, amount in pairs(sizes[kind]) do call('HINCRBY', root .. 'sizes', pack('<I4B', size, kind), amount) end
    for hour, amount in pairs(hours[kind]) do call('HINCRBY', root .. 'hours', pack('<I4B', hour, kind), amount) end
  end
  if #dirty > 0 then
    call('XADD', root .. 'dirty', '*', 'creatives', table.concat(dirty))
    call('HINCRBY', root .. 'meta', 'changes', 1)
  end
end

-- Notes how far the stream's clock has come, and when each feed was last heard.
local function write_clocks()
  local meta = root .. 'meta'
  local reached = tonumber(call('HGET', meta, 'latest') or 0)
  if latest > reached then call('HSET', meta, 'latest', latest, 'latest:at', now) end
  if outcomes['impressions counted'] then heard.shown = true end
  local impressions = call('HINCRBY', meta, 'impressions', outcomes['impressions counted'] or 0)
  for feed in pairs(heard) do
    call('HSET', meta, feed .. ':at', now, feed .. ':impressions', impressions, feed .. ':latest', math.max(latest, reached))
  end
end

local pause = call('GET', root .. 'paused')
if pause then return redis.error_reply('PAUSED ' .. pause) end
local batches, any = {}, false
for at = 8, #ARGV, 5 do
  local applied, offset = advance(ARGV[at], ARGV[at + 1], ARGV[at + 2])
  batches[#batches + 1] = {offset, applied and apply_impressions(ARGV[at + 3])}
  if applied then apply_responses(ARGV[at + 4]) any = true end
end
if any then
  write_counts()
  write_clocks()
  call_with_all('HSET', root .. 'size-names', size_names)
  open.save()
  user_log.save(user_due)
end
return {batches, cjson.encode(outcomes)}
