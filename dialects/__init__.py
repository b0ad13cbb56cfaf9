"""What ops mean. Each dialect is a module of its own, imported on first use."""
