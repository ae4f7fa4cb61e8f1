"""Where JAX finds Tenon. Every process that uses JAX imports this, so it imports no more of Tenon
unless the platform is asked for."""

from typing import NoReturn

import jax
from jax.extend.backend import register_backend_factory


def initialize() -> None:
    platforms = (jax.config.values["jax_platforms"] or "").split(",")
    if "tenon" not in platforms:
        return register_backend_factory("tenon", _refuse, priority=-1, fail_quietly=True)
    # Callbacks and DLPack need a platform of that name. It is XLA's only if the user lists it.
    if "cpu" not in platforms:
        jax.config.update("jax_platforms", ",".join([*platforms, "cpu"]))
    from tenon import _backend

    _backend.register(is_also_cpu="cpu" not in platforms)


def _refuse() -> NoReturn:
    raise RuntimeError(
        "Tenon starts only when asked to; set JAX_PLATFORMS=tenon, or JAX_PLATFORMS=cpu,tenon to "
        "keep the default device"
    )
