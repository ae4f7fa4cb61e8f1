"""Where JAX finds Tenon. Every process that uses JAX imports this, so it imports no more of Tenon
unless the platform is asked for."""

import contextlib
from typing import NoReturn

import jax

_NOT_ASKED = (
    "Tenon starts only when asked to; set JAX_PLATFORMS=tenon, or JAX_PLATFORMS=cpu,tenon to keep "
    "the default device"
)


def initialize() -> None:
    platforms = (jax.config.values["jax_platforms"] or "").split(",")
    if "tenon" not in platforms:
        # This is only a hint, and must not trouble a JAX of any version.
        with contextlib.suppress(Exception):
            _register_refusal(_NOT_ASKED)
        return
    # Callbacks and DLPack need a platform of that name. It is XLA's only if the user lists it.
    if "cpu" not in platforms:
        jax.config.update("jax_platforms", ",".join([*platforms, "cpu"]))
    from tenon._native import Error
    from tenon._sources import import_jax

    try:
        import_jax("Tenon's backend", "_backend").register(is_also_cpu="cpu" not in platforms)
    except Error as error:
        # From here JAX would only log it, and then say that it knows no such backend.
        _register_refusal(str(error))


def _register_refusal(reason: str) -> None:
    from jax.extend.backend import register_backend_factory

    def refuse() -> NoReturn:
        raise RuntimeError(reason)

    register_backend_factory("tenon", refuse, priority=-1, fail_quietly=True)
