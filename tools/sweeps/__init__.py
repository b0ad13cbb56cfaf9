"""The engine of `stair sweep`: its points, what runs them, the file of results, and their views."""
