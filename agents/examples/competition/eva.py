# This entry is broken on purpose: before the draw, a seat has only two cards.
from ferbl_env import View


class Hasty:
    def act(self, view: View) -> int:
        return view.legal_actions[-1 if view.cards[3][0] == "A" else 0]
