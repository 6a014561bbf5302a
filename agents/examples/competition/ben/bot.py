from ferbl_env import View


class Suited:
    def act(self, view: View) -> int:
        suits = {card[1] for card in view.cards}
        return view.legal_actions[-1 if len(suits) <= len(view.cards) // 2 else 0]
