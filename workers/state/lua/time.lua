#!lua flags=no-writes
-- include clock
return string.format('%.6f', seconds())
