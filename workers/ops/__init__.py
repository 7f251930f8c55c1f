"""What every long-running process shows to ops: health, status, metrics and logs."""
