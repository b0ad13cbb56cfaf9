"""Line diffs of IR text."""

import difflib


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    """Empty if the texts are the same."""
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), old_name, new_name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
