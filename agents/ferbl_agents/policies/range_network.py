"""A network that sees the hidden cards, and still gives the play of a whole range at once."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ferbl_agents.policies.blockers import (
    POINT_KINDS,
    face_up_blockers,
    hidden_cards,
    num_blockers,
)
from ferbl_agents.policies.dominated import own_undominated, undominated
from ferbl_agents.policies.networks import (
    Layer,
    NetworkAgent,
    masked_softmax,
    read_layers,
    read_weights,
)
from ferbl_agents.policies.observations import distinct_boards, in_last_round
from ferbl_agents.policies.public_features import (
    NUM_PAIR_TYPES,
    PAIR_TYPES,
    WIDTH,
    num_public_features,
    public_features,
)
from ferbl_agents.policies.range_logits import Hands, Terms, policies_from
from ferbl_agents.policies.strengths import face_up_strengths, num_strengths
from ferbl_agents.storage.container import Stored
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, hand_classes, pair_numbers
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS
from ferbl_env.core import FIRST_RAISE, NO_CARD, Batch
from ferbl_env.hands import ranking_table
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

NUM_TURNS = 5  # to show cards: first and last of two seats, and first, between and last of more


class Inputs(NamedTuple):
    """All that the network needs to answer for every holding, at decisions of one round."""

    features: Floats  # [n, F]
    strengths: Floats  # [n, strengths, WIDTH]
    blockers: Floats  # [n, blockers, cards]
    is_late: bool


class RangeNetworkAgent(NetworkAgent):
    """The layers read the public state, and give a vector for each bet.

    A bet's logit is that vector's product with a description of the hand. That begins with a row of
    `holdings` [2 * WIDTH, K], for the class of two cards or the level of four. In the last round it
    goes on with `face_up_strengths`, and with the hidden cards' points and `face_up_blockers`.
    `showing` [turns, levels, types of pair] has the logits of turning a pair face up.

    The same weights play at each table size in `seats`. The agent makes no dominated move.
    """

    KIND = "range network"
    ignores_draw_order = True

    def __init__(
        self,
        rules: Rules,
        layers: list[Layer],
        holdings: Floats,
        showing: Floats,
        seats: Sequence[int],
    ) -> None:
        super().__init__(rules, layers)
        self.holdings, self.showing, self.seats = holdings, showing, tuple(seats)

    def at_table_of(self, seats: int) -> Self:
        rules = with_seats(self.rules, seats)
        return type(self)(rules, self.layers, self.holdings, self.showing, self.seats)

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        scores, masks = self._scores(observations, masks)
        observations = np.asarray(observations, np.float32)
        late = np.flatnonzero(in_last_round(self.rules, observations))
        allowed = masks.copy()
        allowed[late] = own_undominated(self.rules, observations[late], masks[late])
        return masked_softmax(scores, allowed)

    def policies(self, observations: Floats, masks: Bools, hands: Hands) -> Floats:
        """Return [n, bets, H]: what `probabilities` would give for each of `hands`.

        The first two come from `seen_in_true_suits`, at decisions that are all in the last round or
        all before the draw.
        """
        terms = self.terms(inputs_of(self.rules, observations))
        return policies_from(terms, hands, allowed_moves(self.rules, observations, masks, hands))

    def terms(self, inputs: Inputs) -> Terms:
        ends = np.cumsum(vector_parts(self.rules, self.holdings.shape[1]))[:-1]
        vectors = np.split(self._vectors(inputs.features), ends, axis=2)
        on_holdings, on_strengths, on_points, on_blockers = vectors
        by_level = _product(on_holdings, self.holdings[inputs.is_late * WIDTH :][:WIDTH].T)
        by_card = _product(on_points, POINT_KINDS)
        if inputs.is_late and self.rules.face_up:
            by_level += on_strengths @ inputs.strengths
            by_card += on_blockers @ inputs.blockers
        return Terms(by_level, by_card)

    def arrays(self) -> dict[str, Array]:
        own = {"holdings": self.holdings, "showing": self.showing, "seats": np.array(self.seats)}
        return super().arrays() | own

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        rules, holdings = stored.rules, read_weights(stored, "holdings", (2 * WIDTH, None))
        outputs = num_bets(rules) * sum(vector_parts(rules, holdings.shape[1]))
        layers = read_layers(stored, num_public_features(rules), outputs)
        showing = read_weights(stored, "showing", (NUM_TURNS, WIDTH, NUM_PAIR_TYPES))
        return cls(rules, layers, holdings, showing, stored.array("seats", (None,), "i").tolist())

    def _vectors(self, features: Floats) -> Floats:
        """Return [B, bets, the length of all the `vector_parts`]."""
        length = sum(vector_parts(self.rules, self.holdings.shape[1]))
        return self._forward(features).reshape(len(features), num_bets(self.rules), length)

    def _outputs(self, observations: Floats) -> Floats:
        rules = self.rules
        features, holdings, choices, rivals = public_features(rules, observations)
        levels, cards = holdings[:, None] % WIDTH, hidden_cards(rules, observations)
        descriptions = (
            self.holdings[holdings],
            face_up_strengths(rules, observations, rivals, levels)[..., 0],
            POINT_KINDS.T[cards].sum(axis=1) * in_last_round(rules, observations)[:, None],
            face_up_blockers(rules, observations, rivals, cards).sum(axis=2),
        )
        bets = np.einsum("bak,bk->ba", self._vectors(features), np.hstack(descriptions))
        at = observation_layout(rules)
        live = np.packbits(observations[:, at.live] > 0, axis=1, bitorder="little")[:, 0]
        turns = turns_to_show(live, observations[:, at.position].argmax(axis=1))[:, None]
        return np.hstack([bets, self.showing[turns, levels, choices]])[:, : rules.num_actions]


def num_bets(rules: Rules) -> int:
    """Return the number of actions, less those that turn cards face up."""
    return FIRST_RAISE + rules.max_raise


def vector_parts(rules: Rules, rank: int) -> list[int]:
    """Return how much of a bet's vector meets the holding, strengths, points and blockers."""
    return [rank, num_strengths(rules), len(POINT_KINDS), num_blockers(rules)]


def with_seats(rules: Rules, seats: int) -> Rules:
    """Return `rules` at another size of table. A match of one deal a seat stays one."""
    return rules.replace(
        players=seats, deals=seats if rules.deals == rules.players else rules.deals
    )


def turns_to_show(live: Ints, positions: Ints | int) -> Ints:
    """Return which of the NUM_TURNS `positions` have, among the `live` ones, which are bits."""
    earlier, count = np.bitwise_count(live & (np.int64(1) << positions) - 1), np.bitwise_count(live)
    return np.where(count > 2, 2 + (earlier > 0) + (earlier + 1 >= count), earlier > 0)


def showing_chances(rules: Rules, showing: Floats) -> Floats:
    """Return [turns, pair, hidden pair]: the chance that their four cards turn up the first.

    Logits `showing` [levels, types of pair] serve every turn.
    """
    classes, odds = hand_classes(rules), np.exp(showing - showing.max(axis=-1, keepdims=True))
    odds = np.broadcast_to(odds, (NUM_TURNS, WIDTH, NUM_PAIR_TYPES)).reshape(NUM_TURNS, -1)
    types = PAIR_TYPES[pair_numbers(classes.hands[:, DRAW_ORDERS[:, :2]])]
    totals = odds[:, NUM_PAIR_TYPES * classes.levels[:, None] + types].sum(axis=2)
    levels = ranking_table(rules.ranking).levels.clip(0).astype(np.int64)
    shown = odds.take(NUM_PAIR_TYPES * levels + PAIR_TYPES[:, None], axis=1)
    return np.asarray(shown / totals.take(classes.class_of_pairs, axis=1))


def seen_in_true_suits(tables: Batch) -> tuple[Floats, Bools]:
    """Return the actors' observations and masks of bets, with the face-up cards in true suits.

    An observation names the suits after its own cards, which would not suit other holdings.
    """
    rules, (observations, masks) = tables.rules, tables.observe(tables.rows)
    if rules.face_up:
        field, shown = observation_layout(rules).face_up, tables.face_up[:, : rules.players]
        rows, positions, _ = places = np.nonzero(shown != NO_CARD)
        observations[:, field] = 0
        observations[rows, field.start + positions * NUM_CARDS + shown[places]] = 1
    return observations, masks[:, : num_bets(rules)]


def inputs_of(rules: Rules, observations: Floats) -> Inputs:
    features, _, _, rivals = public_features(rules, observations)
    firsts, boards = distinct_boards(rules, observations, rivals)
    levels, cards = (np.tile(np.arange(size), (len(firsts), 1)) for size in (WIDTH, NUM_CARDS))
    return Inputs(
        features,
        face_up_strengths(rules, observations[firsts], rivals[firsts], levels)[boards],
        face_up_blockers(rules, observations[firsts], rivals[firsts], cards)[boards],
        bool(in_last_round(rules, observations).any()),
    )


def allowed_moves(rules: Rules, observations: Floats, masks: Bools, hands: Hands) -> Bools:
    """Return [n, bets, H], for the arguments of `RangeNetworkAgent.policies`."""
    if in_last_round(rules, observations).any():
        return undominated(rules, observations, masks, hands.hidden[None])
    return np.asarray(masks[:, :, None].repeat(len(hands.hidden), axis=2))


def _product(vectors: Floats, matrix: Floats) -> Floats:
    """Return `vectors @ matrix` from one call of BLAS, where numpy would make one for each row."""
    flat = vectors.reshape(-1, len(matrix)) @ matrix
    return np.asarray(flat.reshape(*vectors.shape[:2], matrix.shape[1]))
