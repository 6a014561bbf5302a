"""Networks whose layers read the public state alone, and so play a whole range at once."""

import functools
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ferbl_agents.policies.dominated import own_undominated, undominated
from ferbl_agents.policies.hand_features import (
    POINT_KINDS,
    face_up_features,
    num_blockers,
    num_strengths,
    own_features,
)
from ferbl_agents.policies.hidden_pairs import EVEN_RANGES, ShownRanges
from ferbl_agents.policies.networks import (
    Layer,
    NetworkAgent,
    masked_softmax,
    read_layers,
    read_weights,
)
from ferbl_agents.policies.observations import checked_inputs, distinct_boards, in_last_round
from ferbl_agents.policies.public_features import (
    NUM_PAIR_TYPES,
    WIDTH,
    num_public_features,
    public_features,
)
from ferbl_agents.policies.range_logits import Hands, Terms, logits_from, softmax
from ferbl_agents.policies.showing import NUM_TURNS, shown_ranges, trembling_chances, turns_to_show
from ferbl_agents.policies.sure_winners import keep_in_answers
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS
from ferbl_env.core import FIRST_RAISE, NO_CARD, Batch
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

# Such hands are too rare for a network to tell apart, or to learn in long lines of raises.
_NEARLY_SURE = 0.98


class Inputs(NamedTuple):
    """All that the network needs to answer for every holding, at decisions of one round."""

    features: Floats  # [n, F]
    strengths: Floats  # [n, strengths, WIDTH]
    blockers: Floats  # [n, blockers, cards]
    is_late: bool


class _VectorNetwork(NetworkAgent):
    """The layers read the public state, and give a vector for each bet.

    A bet's logit is that vector's product with a description of the hand. That begins with a row of
    `holdings` [2 * WIDTH, K], for the class of two cards or the level of four. In the last round it
    goes on with `own_features`. `showing` has the logits of turning a pair face up.
    """

    _PARTS: ClassVar[slice] = slice(None)  # of the `vector_parts`, those that it has

    def __init__(
        self, rules: Rules, layers: list[Layer], holdings: Floats, showing: Floats
    ) -> None:
        super().__init__(rules, layers)
        self.holdings, self.showing = holdings, showing

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"holdings": self.holdings, "showing": self.showing}

    @classmethod
    def _read(cls, stored: Stored, *turns: int) -> tuple[Rules, list[Layer], Floats, Floats]:
        rules, holdings = stored.rules, read_weights(stored, "holdings", (2 * WIDTH, None))
        outputs = num_bets(rules) * sum(vector_parts(rules, holdings.shape[1])[cls._PARTS])
        layers = read_layers(stored, num_public_features(rules), outputs)
        showing = read_weights(stored, "showing", (*turns, WIDTH, NUM_PAIR_TYPES))
        return rules, layers, holdings, showing

    def _vectors(self, features: Floats) -> Floats:
        """Return [B, bets, the length of its `vector_parts`]."""
        outputs, bets = self._forward(features), num_bets(self.rules)
        return outputs.reshape(len(outputs), bets, outputs.shape[1] // bets)

    def _logits(self, observations: Floats, ranges: ShownRanges, *turns: Ints) -> Floats:
        public = public_features(self.rules, observations, ranges)
        own = own_features(self.rules, observations, public, ranges)
        description = np.hstack([self.holdings[public.holdings], *own][self._PARTS])
        bets = np.einsum("bak,bk->ba", self._vectors(public.features), description)
        choices = self.showing[*turns, public.holdings[:, None] % WIDTH, public.choices]
        return np.hstack([bets, choices])[:, : self.rules.num_actions]


class PublicNetworkAgent(_VectorNetwork):
    """This one knows a hand by its holding and strengths alone, and `showing` is [levels, types].

    It never passes four cards whose `win_chance` is 98% or more.
    """

    KIND = "public network"
    plays_by_strength = True
    _PARTS = slice(2)

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        answers = super().probabilities(observations, masks)
        chances = observations[:, observation_layout(self.rules).win_chance.start]
        keep_in_answers(self.rules, observations, masks, answers, chances >= _NEARLY_SURE)
        return answers

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        return cls(*cls._read(stored))

    def _outputs(self, observations: Floats) -> Floats:
        return self._logits(observations, EVEN_RANGES)


class RangeNetworkAgent(_VectorNetwork):
    """This one also sees the hidden cards, and `showing` is [turns, levels, types of pair].

    The strengths take the ranges that follow if all seats choose their face-up cards so, which is
    slow to learn otherwise. The same weights play at each table size in `seats`. The agent makes no
    dominated move.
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
        super().__init__(rules, layers, holdings, showing)
        self.seats = tuple(seats)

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
        allowed = allowed_moves(self.rules, observations, masks, hands)
        return softmax(logits_from(terms, hands, allowed), allowed)

    def inputs_of(self, observations: Floats) -> Inputs:
        rules, ranges = self.rules, self._ranges(observations)
        features, _, _, rivals = public_features(rules, observations, ranges)
        firsts, boards = distinct_boards(rules, observations, rivals)
        levels, cards = (np.tile(np.arange(size), (len(firsts), 1)) for size in (WIDTH, NUM_CARDS))
        ranges = ranges._replace(boards=ranges.boards[firsts]) if rules.face_up else ranges
        strengths, blockers = face_up_features(
            rules, observations[firsts], rivals[firsts], levels, cards, ranges
        )
        is_late = bool(in_last_round(rules, observations).any())
        return Inputs(features, strengths[boards], blockers[boards], is_late)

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
        return super().arrays() | {"seats": np.array(self.seats)}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        return cls(*cls._read(stored, NUM_TURNS), stored.array("seats", (None,), "i").tolist())

    @functools.cached_property
    def trembling_chances(self) -> Floats:
        """These are the chances of showing by which it reads every seat's face-up cards."""
        return trembling_chances(self.rules, self.showing)

    def _ranges(self, observations: Floats) -> ShownRanges:
        if not self.rules.face_up:
            return EVEN_RANGES
        return shown_ranges(self.rules, self.trembling_chances, observations)

    def _outputs(self, observations: Floats) -> Floats:
        at = observation_layout(self.rules)
        live = np.packbits(observations[:, at.live] > 0, axis=1, bitorder="little")[:, 0]
        turns = turns_to_show(live, observations[:, at.position].argmax(axis=1))
        return self._logits(observations, self._ranges(observations), turns[:, None])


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
