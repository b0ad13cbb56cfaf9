"""One module per command. Its docstring is its help, `configure(parser)` adds its flags and `run(args)` does it."""
