"""One module for each front end, named after its dialect, whose `RULES` lower that dialect's ops."""
