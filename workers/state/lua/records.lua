-- The `open` map, by impression id, holds one of two records. `due` is when it may be swept.
-- Shown: due, cell (creative, size, start), user, time, clicked, and 1 + its conversion's delay bucket, or 0.
local SHOWN, SHOWN_BYTES = '<I4c16c8dBB', 38
-- Waiting: due, and the times of the earliest click and conversion, or NEVER.
local WAITING, NEVER = '<I4dd', math.huge
local NOBODY = string.rep('\0', 8)
local IMPRESSIONS, CLICKS, CONVERSIONS = 1, 2, 3
