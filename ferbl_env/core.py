"""The one way into the engine for `ferbl_agents`, `ferbl_experiments` and the studies.

It is not public: users have `Game` and `Tables`. It offers two things.

Python code holds tables in a `Batch`, and reads them through that class's methods and columns. It
never indexes a state record by a field's name.

Compiled code takes `Batch.config` and `Batch.states`, reads one `Config` and one `State` by their
attributes, and calls the helpers that are listed here. Those check nothing, and know players by
position, which `seat_of` turns into a seat.
"""

from ferbl_env.batch import Batch
from ferbl_env.decoding import public_tables
from ferbl_env.engine.automaton import automaton_of
from ferbl_env.engine.betting import (
    BETTING,
    BIG_TABLE,
    CARRIED,
    EARLY,
    ENTRY,
    FACE_UP,
    NOBODY,
    OVER,
    SHOWDOWN,
    UNCONTESTED,
)
from ferbl_env.engine.dealing import level_of, pair_of, shuffle, stream_before
from ferbl_env.engine.encoding import clear, level_strength, write_mask, write_observation
from ferbl_env.engine.marks import hashed_with_betting
from ferbl_env.engine.play import FIRST_RAISE, act, begin_deal
from ferbl_env.engine.records import (
    MAX_ACTIONS,
    MAX_DECISIONS,
    MAX_LEVELS,
    NO_CARD,
    NO_PAIR,
    STATE,
    Config,
    State,
    configure,
    level_strengths,
    pair_strengths,
)
from ferbl_env.engine.sampling import SOUND, normalise, weighted_choice
from ferbl_env.engine.seats import count, first, has, next_round_the_table, seat_of
from ferbl_env.engine.settling import carried_on, deal_profit, deal_value, is_last_deal
from ferbl_env.engine.streams import (
    FRACTION_BITS,
    GAMMA,
    checked_seed,
    folded_with,
    fraction,
    hashed_with,
    make_streams,
)
from ferbl_env.narration import make_result, make_view
from ferbl_env.redaction import redact_ends, redact_turns
from ferbl_env.tables import arrays_of, restore_tables

__all__ = [
    "BETTING",
    "BIG_TABLE",
    "CARRIED",
    "EARLY",
    "ENTRY",
    "FACE_UP",
    "FIRST_RAISE",
    "FRACTION_BITS",
    "GAMMA",
    "MAX_ACTIONS",
    "MAX_DECISIONS",
    "MAX_LEVELS",
    "NOBODY",
    "NO_CARD",
    "NO_PAIR",
    "OVER",
    "SHOWDOWN",
    "SOUND",
    "STATE",
    "UNCONTESTED",
    "Batch",
    "Config",
    "State",
    "act",
    "arrays_of",
    "automaton_of",
    "begin_deal",
    "carried_on",
    "checked_seed",
    "clear",
    "configure",
    "count",
    "deal_profit",
    "deal_value",
    "first",
    "folded_with",
    "fraction",
    "has",
    "hashed_with",
    "hashed_with_betting",
    "is_last_deal",
    "level_of",
    "level_strength",
    "level_strengths",
    "make_result",
    "make_streams",
    "make_view",
    "next_round_the_table",
    "normalise",
    "pair_of",
    "pair_strengths",
    "public_tables",
    "redact_ends",
    "redact_turns",
    "restore_tables",
    "seat_of",
    "shuffle",
    "stream_before",
    "weighted_choice",
    "write_mask",
    "write_observation",
]
