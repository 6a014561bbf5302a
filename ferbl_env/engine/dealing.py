"""Shuffling, and the order in which a player sees its cards."""

from ferbl_env.cards import HAND_SIZE, NUM_RANKS, NUM_SUITS
from ferbl_env.engine.records import NO_CARD, Config, State
from ferbl_env.engine.seats import has
from ferbl_env.engine.streams import FRACTION_BITS, GAMMA, fraction
from ferbl_env.jit import inline

SUIT_BITS = 2
SUIT_MASK = NUM_SUITS - 1


@inline
def shuffle(config: Config, state: State) -> None:
    """Deal four cards to each position. The draws never depend on the play."""
    cards = state.cards.flat
    for index in range(config.deck_size):
        cards[index] = config.deck[index]
    for index in range(HAND_SIZE * config.players):
        state.stream += GAMMA
        other = index + (fraction(state.stream) * (config.deck_size - index) >> FRACTION_BITS)
        cards[index], cards[other] = cards[other], cards[index]


@inline
def pair_of(one: int, other: int) -> int:
    """`cards.pair_number`, compiled."""
    high = max(one, other)
    return (high * (high - 1) >> 1) + min(one, other)


@inline
def rank_hands(config: Config, state: State) -> None:
    for position in range(config.players):
        first = pair_of(state.cards[position, 0], state.cards[position, 1])
        second = pair_of(state.cards[position, 2], state.cards[position, 3])
        state.level[position] = config.levels[first, second]


@inline
def _rank_bit(card: int, suit: int) -> int:
    """A bit for the card's rank, highest for an ace, if the card is of this suit."""
    return ((card & SUIT_MASK) == suit) << (NUM_RANKS - 1 - (card >> SUIT_BITS))


@inline
def _suit_profile(config: Config, state: State, position: int, suit: int) -> tuple[int, int]:
    """All that a player sees of a suit: the ranks in its own two pairs, and those face up."""
    cards = state.cards
    first = _rank_bit(cards[position, 0], suit) | _rank_bit(cards[position, 1], suit)
    second = _rank_bit(cards[position, 2], suit) | _rank_bit(cards[position, 3], suit)
    shown = 0
    if config.face_up:
        for other in range(config.players):
            if state.up[other, 0] != NO_CARD:
                ranks = _rank_bit(state.up[other, 0], suit) | _rank_bit(state.up[other, 1], suit)
                shown |= ranks << (NUM_RANKS * other)
    return first << NUM_RANKS | second * has(state.drawn, position), shown


@inline
def _yields(earlier: tuple[int, int], later: tuple[int, int]) -> int:
    """1 if the later suit's profile is the greater."""
    (own, shown), (later_own, later_shown) = earlier, later
    return int((own < later_own) | ((own == later_own) & (shown < later_shown)))


@inline
def suit_names(config: Config, state: State, position: int) -> int:
    """Each suit's canonical number, SUIT_BITS bits apiece: its place when sorted by profile."""
    profiles = (
        _suit_profile(config, state, position, 0),
        _suit_profile(config, state, position, 1),
        _suit_profile(config, state, position, 2),
        _suit_profile(config, state, position, 3),
    )
    names = 0
    for later in range(NUM_SUITS):
        for earlier in range(later):
            loser = earlier if _yields(profiles[earlier], profiles[later]) else later
            names += 1 << (SUIT_BITS * loser)
    return names


@inline
def renamed(card: int, names: int) -> int:
    return (card & ~SUIT_MASK) | ((names >> (SUIT_BITS * (card & SUIT_MASK))) & SUIT_MASK)


@inline
def listed_card(state: State, position: int, names: int, place: int) -> int:
    """The true card at `place` in a view, where each dealt pair is in the observation's order."""
    card: int = state.cards[position, place]
    partner: int = state.cards[position, place ^ 1]
    leads = renamed(card, names) < renamed(partner, names)
    return card if leads == (place % 2 == 0) else partner
