#!lua flags=allow-oom
-- include clock
-- include queue
enqueue(ARGV[1], tonumber(ARGV[2]))
