"""What a running program holds: arrays, memory, and numbers of every width."""
