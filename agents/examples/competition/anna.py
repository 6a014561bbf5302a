from ferbl_env import CALL, View


class Cautious:
    def act(self, view: View) -> int:
        return CALL if view.to_call <= 1 and CALL in view.legal_actions else view.legal_actions[0]
