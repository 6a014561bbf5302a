"""The public betting tree, the ranges that reach it, and the values of its terminals."""
