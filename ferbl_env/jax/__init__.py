"""Ferbl inside JAX, with Pgx's interface. It needs the extra `jax`, and not Pgx."""

from ferbl_env.extras import extra

with extra("jax"):
    from ferbl_env.jax.environment import Env, make
    from ferbl_env.jax.state import State

__all__ = ["Env", "State", "make"]
