"""Hand histories for tests, played through `Game` and so apart from the recorder."""

import random

from ferbl_env import Game, Rules
from ferbl_env.cards import card_names, deck
from ferbl_experiments.histories.hands import Hand, header_line

NAMES = ("Anna", "Bedřich", "Cilka", "Dénes", "Emil", "Franzi", "Gizi", "Honza")


def random_hands(rules, episodes, seed=0, names=NAMES, passing=0.3):
    """Hands of random play, in which a pass has the weight `passing` against 1."""
    chance, hands = random.Random(seed), []
    for episode in range(episodes):
        deals = []
        for _ in range(rules.deals):
            cards = card_names(chance.sample(deck(rules.ranks, rules.suits), 4 * rules.players))
            deals.append([" ".join(cards[at : at + 4]) for at in range(0, len(cards), 4)])
        game = Game(rules, cards=deals)
        for deal, cards in enumerate(deals):
            view, actions, rewards = game.view(0), [], None
            while rewards is None:
                legal = game.legal_actions()
                weights = [{0: passing, 1: 1}.get(action, 0.3) for action in legal]
                actions += chance.choices(legal, weights)
                rewards = game.apply(actions[-1])
            carried, players = view.pot - sum(view.paid), tuple(names[: rules.players])
            hands.append(
                Hand(episode, deal, carried, players, tuple(cards), tuple(actions), rewards)
            )
    return hands


def history_text(rules, hands, seed=None):
    return header_line(rules, seed) + "".join(hand.line() for hand in hands)


# Worked out from the rules. In the first deal Cilka and Bedřich pass and pay a viso each for it.
# In the second Bedřich is first, and his 30 lose to Anna's three sevens.
RULES = Rules.preset("hungarian", players=3)
PLAYERS = ("Anna", "Bedřich", "Cilka")
CARRYING = Hand(
    0, 0, 0, PLAYERS, ("Ah Kh 9h 7b", "7h 8b 9l 7a", "Oh Uh Ab Kl"), (0, 0), (-1.0, -1.0, -1.0)
)
SHOWDOWN = Hand(
    0,
    1,
    3,
    PLAYERS,
    ("7h Kb 7l 7a", "Ah Kh 9h 8b", "Oa 8l Ab Tl"),
    (0, 1, 1, 3, 1),
    (6.0, -3.0, 0.0),
)
TEXT = history_text(RULES, [CARRYING, SHOWDOWN], seed=987654321)
