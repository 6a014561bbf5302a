"""A bot to copy. Try it with `ferbl tournament agents/examples/simple.py:SimpleBot equity`."""

from ferbl_env import CALL, PASS, View, strength


class SimpleBot:
    """Comes in on two suited cards, stays with 20 points, and raises with three of a suit."""

    def act(self, view: View) -> int:
        if len(view.cards) == 2:
            stays, raises = view.cards[0][1] == view.cards[1][1], False
        else:
            hand, ranking = strength(view.cards, view.rules.ranking), view.rules.ranking
            stays = hand >= strength("Kh Oh 8b 7l", ranking)
            raises = hand >= strength("7h 8h 9h 7b", ranking)
        if raises or CALL not in view.legal_actions:
            return view.legal_actions[-1] if stays else view.legal_actions[0]
        return CALL if stays or PASS not in view.legal_actions else PASS
