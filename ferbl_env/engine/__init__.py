"""The rules of Ferbl: the table of the betting, and the compiled code that steps by it.

Nothing here checks its input: `Game`, `Tables` and `Batch` do that first. Inside the engine,
players are known by position; `seat_of` and `position_of` convert.
"""
