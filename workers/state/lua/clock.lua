local function seconds()
  local time = redis.call('TIME')
  return time[1] + time[2] / 1e6
end
