#!lua flags=no-writes
-- include clock
return {string.format('%.6f', seconds()), redis.call('HGET', KEYS[1] .. 'meta', 'cuts')}
