"""What each dialect's ops contribute to a cost. See `findings.py` for what a module here provides."""
