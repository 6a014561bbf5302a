"""The rules of Ferbl as compiled transitions on records.

Nothing here checks its input: `Game`, `Tables` and `Batch` do that first. Inside the engine,
players are known by position; `seat_of` and `position_of` convert.
"""
