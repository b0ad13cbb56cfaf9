"""Running the body of a loop nest on whole arrays."""
