"""The table of meanings, and the machine that runs a function by it."""
