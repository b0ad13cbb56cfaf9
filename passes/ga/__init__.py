"""Lowering geometric algebra: to GAPP, to scalar arithmetic, and to a batched structured op."""
