"""From a network to its cost: the passes `to-dataflow`, `map` and `to-cost`, and `estimate`."""
