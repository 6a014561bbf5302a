"""A network that sees the hidden cards, and still gives the play of a whole range at once."""

import functools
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
from ferbl_agents.policies.hidden_pairs import EVEN_RANGES, ShownRanges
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
    WIDTH,
    num_public_features,
    public_features,
)
from ferbl_agents.policies.range_logits import Hands, Terms, policies_from
from ferbl_agents.policies.showing import NUM_TURNS, shown_ranges, trembling_chances, turns_to_show
from ferbl_agents.policies.strengths import face_up_strengths, num_strengths
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.cards import NUM_CARDS
from ferbl_env.core import FIRST_RAISE, NO_CARD, Batch
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules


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
    `showing` [turns, levels, types of pair] has the logits of turning a pair face up. The
    strengths take the ranges that follow if all seats choose so, which is slow to learn otherwise.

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
        terms = self.terms(self.inputs_of(observations))
        return policies_from(terms, hands, allowed_moves(self.rules, observations, masks, hands))

    def inputs_of(self, observations: Floats) -> Inputs:
        rules, ranges = self.rules, self._ranges(observations)
        features, _, _, rivals = public_features(rules, observations, ranges)
        firsts, boards = distinct_boards(rules, observations, rivals)
        levels, cards = (np.tile(np.arange(size), (len(firsts), 1)) for size in (WIDTH, NUM_CARDS))
        ranges = ranges._replace(boards=ranges.boards[firsts]) if rules.face_up else ranges
        return Inputs(
            features,
            face_up_strengths(rules, observations[firsts], rivals[firsts], levels, ranges)[boards],
            face_up_blockers(rules, observations[firsts], rivals[firsts], cards)[boards],
            bool(in_last_round(rules, observations).any()),
        )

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

    @functools.cached_property
    def trembling_chances(self) -> Floats:
        """These are the chances of showing by which it reads every seat's face-up cards."""
        return trembling_chances(self.rules, self.showing)

    def _ranges(self, observations: Floats) -> ShownRanges:
        if not self.rules.face_up:
            return EVEN_RANGES
        return shown_ranges(self.rules, self.trembling_chances, observations)

    def _vectors(self, features: Floats) -> Floats:
        """Return [B, bets, the length of all the `vector_parts`]."""
        length = sum(vector_parts(self.rules, self.holdings.shape[1]))
        return self._forward(features).reshape(len(features), num_bets(self.rules), length)

    def _outputs(self, observations: Floats) -> Floats:
        rules, ranges = self.rules, self._ranges(observations)
        features, holdings, choices, rivals = public_features(rules, observations, ranges)
        levels, cards = holdings[:, None] % WIDTH, hidden_cards(rules, observations)
        descriptions = (
            self.holdings[holdings],
            face_up_strengths(rules, observations, rivals, levels, ranges)[..., 0],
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


def allowed_moves(rules: Rules, observations: Floats, masks: Bools, hands: Hands) -> Bools:
    """Return [n, bets, H], for the arguments of `RangeNetworkAgent.policies`."""
    if in_last_round(rules, observations).any():
        return undominated(rules, observations, masks, hands.hidden[None])
    return np.asarray(masks[:, :, None].repeat(len(hands.hidden), axis=2))


def _product(vectors: Floats, matrix: Floats) -> Floats:
    """Return `vectors @ matrix` from one call of BLAS, where numpy would make one for each row."""
    flat = vectors.reshape(-1, len(matrix)) @ matrix
    return np.asarray(flat.reshape(*vectors.shape[:2], matrix.shape[1]))
