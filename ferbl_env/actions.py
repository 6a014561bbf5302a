"""Actions as users give them: their names, and the checks that come before compiled code."""

import functools
import operator
from typing import Any

import numpy as np

from ferbl_env.arrays import Bools, Ints
from ferbl_env.errors import InputError, brief, whole_number
from ferbl_env.rules import CALL, FACE_UP_PAIRS, PASS, Rules, as_rules


def action_name(rules: Rules | str, action: int) -> str:
    """Return a name that holds at any decision, such as "call" or "raise 2".

    Args:
        rules: The rules, or the name of a preset.
        action: The action's number. `move_name` gives its name at one decision.
    """
    rules = as_rules(rules)
    action = whole_number("action", action, 0, rules.num_actions - 1)
    if action in (PASS, CALL):
        return "pass" if action == PASS else "call"
    if action <= CALL + rules.max_raise:
        return f"raise {action - CALL}"
    place, other = FACE_UP_PAIRS[action - CALL - rules.max_raise - 1]
    return f"turn up cards {place} and {other}"


@functools.cache
def actions_in(legal: int) -> tuple[int, ...]:
    """Return the actions whose bits are set in `legal`, in ascending order."""
    return tuple(action for action in range(legal.bit_length()) if legal >> action & 1)


@functools.cache
def mask_of(legal: int, num_actions: int) -> Bools:
    """Return the bits of `legal` as a mask [A]. It is shared, so copy it before handing it out."""
    return np.isin(np.arange(num_actions), actions_in(legal))


def as_action(action: Any) -> int:
    """Return `action` as an int. Anything but a whole number raises an InputError."""
    try:
        if not isinstance(action, bool):
            return operator.index(action)
    except TypeError:
        pass
    raise InputError(f"an action must be a whole number, not {brief(action)}")


def as_actions(actions: Any, count: int) -> Ints:
    """Check `actions` and return them as the array [count] that compiled code takes."""
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError):
        raise InputError(f"actions must be {count} whole numbers, not {brief(actions)}") from None
    if array.shape != (count,):
        raise InputError(f"actions must have the shape ({count},), not {array.shape}")
    if array.dtype.kind not in "iu":
        raise InputError(f"actions must be whole numbers, not of type {array.dtype}")
    return np.require(array, np.int64, ["C", "A", "W"])
