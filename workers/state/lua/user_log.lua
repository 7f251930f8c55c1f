-- Users' counts, as a log of rows that readers add up. A command for each event would cost Redis as much as the join.
-- Rows wait in one of a few buffers and move on to one of many leaves in bulk; the user's hash chooses both.
-- Each is a list of chunks, and a chunk is the time when it falls due followed by its rows.
local USER_ROW, USER_ROW_BYTES = '<c8c8BI4', 21 -- User, creative, kind and count.
local BUFFERS, LEAVES, MOST_CHUNKS = 256, 65536, 128
-- A chunk of more rows than this has a very busy user, so adding them up at once pays.
local CROWDED = 64
local user_log, log_root = {limit = BUFFERS + LEAVES}, KEYS[1] .. 'users:'
local sub, byte = string.sub, string.byte

local function node_key(node) return pack('<c0I4', log_root, node) end

local function add_to(groups, name, item)
  local group = groups[name]
  if group then group[#group + 1] = item else groups[name] = {item} end
end

-- A chunk with one row for each user, creative and kind in `chunks`, which share a due time.
local function added_up(chunks)
  local totals, rows = {}, {sub(chunks[1], 1, 4)}
  for _, chunk in ipairs(chunks) do
    for at = 5, #chunk, USER_ROW_BYTES do
      local name, count = read('<c17I4', chunk, at)
      totals[name] = (totals[name] or 0) + count
    end
  end
  for name, total in pairs(totals) do rows[#rows + 1] = pack('<c17I4', name, total) end
  return table.concat(rows)
end

local function chunks_by_due(chunks)
  local groups = {}
  for _, chunk in ipairs(chunks) do add_to(groups, read('<I4', chunk), chunk) end
  return groups
end

-- Drops what fell due before `now`, and leaves one chunk for each later time. Returns the number of rows it had.
function user_log.tidy(node, now)
  local key = node_key(node)
  local chunks = call('LRANGE', key, 0, -1)
  if #chunks == 0 then return 0 end
  local groups, dues, tidied, same, bytes = chunks_by_due(chunks), {}, {}, 0, 0
  for _, chunk in ipairs(chunks) do bytes = bytes + #chunk end
  for due in pairs(groups) do if due >= now then dues[#dues + 1] = due end end
  table.sort(dues)
  for i, due in ipairs(dues) do
    tidied[i] = #groups[due] > 1 and added_up(groups[due]) or groups[due][1]
    if same == i - 1 and tidied[i] == chunks[i] then same = i end
  end
  if same < #chunks then
    if same > 0 then call('LTRIM', key, 0, same - 1) else call('DEL', key) end
    if same < #tidied then call('RPUSH', key, unpack(tidied, same + 1)) end
  end
  return bytes / USER_ROW_BYTES
end

-- Returns the number of chunks that the node then has.
local function push(node, due, rows)
  local chunk = pack('<I4', due) .. table.concat(rows)
  return call('RPUSH', node_key(node), #rows > CROWDED and added_up({chunk}) or chunk)
end

local function empty_buffer(buffer)
  for due, chunks in pairs(chunks_by_due(call('LRANGE', node_key(buffer), 0, -1))) do
    local leaves = {}
    for _, chunk in ipairs(chunks) do
      for at = 5, #chunk, USER_ROW_BYTES do
        add_to(leaves, byte(chunk, at + 6), sub(chunk, at, at + USER_ROW_BYTES - 1))
      end
    end
    for number, rows in pairs(leaves) do
      local leaf = BUFFERS + buffer * 256 + number
      if push(leaf, due, rows) > MOST_CHUNKS then user_log.tidy(leaf, 0) end
    end
  end
  call('DEL', node_key(buffer))
end

local new_rows = {}
function user_log.add(row) add_to(new_rows, byte(row, 8), row) end

function user_log.save(due)
  for buffer, rows in pairs(new_rows) do
    -- The limits differ, so that no call empties many buffers.
    if push(buffer, due, rows) > (MOST_CHUNKS + buffer / 2) / 2 then empty_buffer(buffer) end
  end
end

local function nodes_of(user)
  local number, buffer = byte(user, 7, 8)
  return {buffer, BUFFERS + buffer * 256 + number}
end

-- Appends the user's rows to `found`.
function user_log.find(user, found)
  for _, node in ipairs(nodes_of(user)) do
    for _, chunk in ipairs(call('LRANGE', node_key(node), 0, -1)) do
      local at = string.find(chunk, user, 5, true)
      while at do
        if at % USER_ROW_BYTES == 5 then found[#found + 1] = sub(chunk, at, at + USER_ROW_BYTES - 1) end
        at = string.find(chunk, user, at + 1, true)
      end
    end
  end
end

-- Returns the number of rows that the user had.
function user_log.forget(user)
  local removed = 0
  for _, node in ipairs(nodes_of(user)) do
    for index, chunk in ipairs(call('LRANGE', node_key(node), 0, -1)) do
      local kept = {sub(chunk, 1, 4)}
      for at = 5, #chunk, USER_ROW_BYTES do
        local row = sub(chunk, at, at + USER_ROW_BYTES - 1)
        if sub(row, 1, 8) == user then removed = removed + 1 else kept[#kept + 1] = row end
      end
      call('LSET', node_key(node), index - 1, table.concat(kept))
    end
  end
  return removed
end
