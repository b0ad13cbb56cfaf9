"""The search for the best mapping. docs/mapper.md gives the map space and the argument for the bound."""
