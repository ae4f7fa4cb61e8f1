"""Tenon as a backend of JAX: the client of the PJRT plug-in, and the compiler that it calls."""

import atexit
import dataclasses
import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from jax.extend.backend import register_backend_factory

from tenon import _jax_private, _native
from tenon._native import Compilation, Error, Executable, Module
from tenon._options import Options
from tenon._usage import Usage

_PLUGIN = Path(__file__).parent / "lib/libTenonPjrt.so"
_CALLBACK_TARGETS = "xla_ffi_python_cpu_callback", "xla_ffi_partitioned_python_cpu_callback"
_CALLBACK_KERNEL = f"{_native.__file__}:tenon_python_callback"

_configured = Options(), Usage((), ())
atexit.register(lambda: _configured[1].report())
_dump_numbers = itertools.count()
_ffi_targets: dict[str, object] = {}


def register(is_also_cpu: bool) -> None:
    _jax_private.wrap_dlpack_import(_import_dlpack)
    _jax_private.watch_ffi_targets(_ffi_targets.__setitem__)
    register_backend_factory("tenon", _make_client, fail_quietly=False)
    if is_also_cpu:
        register_backend_factory(
            "cpu", lambda: _jax_private.get_started_client("tenon"), fail_quietly=False
        )


def configure(options: Options) -> None:
    global _configured
    # A mistake is refused here, and not by whichever operation JAX compiles next.
    options.prepare()
    _, earlier = _configured
    _configured = options, Usage(options.kernels, options.handlers)
    jax.clear_caches()
    earlier.report()


def _import_dlpack(
    original: Callable[..., Any],
    tensor: Any,
    device: Any,
    stream: Any,
    copy: bool | None,
    *rest: Any,
) -> Any:
    """jaxlib tells no plug-in whether to copy, so Tenon's copies just what it cannot share."""
    if copy is None or device.device_kind != "tenon":
        return original(tensor, device, stream, copy, *rest)
    address = _native.get_dlpack_address(tensor)
    array = original(tensor, device, stream, None, *rest)
    if copy:
        return jax.device_put(array, device, may_alias=False)
    if array.size and array.unsafe_buffer_pointer() != address:
        raise ValueError(
            "copy=False, but the array needs a copy: it is not row-major, or not aligned to 64 "
            "bytes; pass copy=None"
        )
    return array


def _count_devices() -> int:
    """As many as the CPU backend has."""
    if (count := jax.config.values["jax_num_cpu_devices"]) >= 0:
        return count
    flags = os.environ.get("XLA_FLAGS", "")
    counts = re.findall(r"--xla_force_host_platform_device_count=(\d+)", flags)
    return int(counts[-1]) if counts else 1


def _make_client() -> Any:
    if not _PLUGIN.exists():
        raise Error(
            "this installation of Tenon was built without the plug-in for JAX; install it again "
            "with `pip install --config-settings cmake.define.TENON_PJRT=ON`"
        )
    if jax.distributed.is_initialized():
        raise Error("Tenon's devices are in one process, so it cannot join jax.distributed")
    # A callback computes on one device, so it must not see the calling thread's mesh.
    host = _native.make_jax_host(_compile, _jax_private.call_without_mesh)
    options = {"device_count": _count_devices(), "tenon_host": host}
    client = _jax_private.make_client("tenon", _PLUGIN, options)
    _jax_private.serve_analyses(client)
    return client


def _compile(
    module: Module, names: list[str], callbacks: int, devices: int, xla_options: bytes
) -> tuple[Compilation, Executable]:
    if xla_options:
        _jax_private.check_compiler_options(xla_options)
    options, usage = _configured
    registry, given = options.registry, dict(options.kernels)
    handled = {name for name, _ in options.handlers}
    claimed = handled | {key.partition("@")[0] for key in given}
    kernels = {name: _ffi_targets[name] for name in _ffi_targets.keys() - claimed} | given
    # Handlers and capsules turn the cache off, so a program gets only those that it may reach.
    # Rules, plug-ins and handlers may make ops of any name.
    if not (options.rules or options.plugins or handled.intersection(names)):
        registry = None
        kernels = {key: kernel for key, kernel in kernels.items() if key.partition("@")[0] in names}
    # This kernel can be cached, but would not bring other devices' callbacks to the calling thread.
    served = []
    if not registry and devices == 1:
        callbacks = 0
        served = [name for name in _CALLBACK_TARGETS if name in names]
        kernels = {key: kernel for key, kernel in kernels.items() if key not in served}
    dump = Path(options.dump, str(next(_dump_numbers))) if options.dump else None
    chosen = dataclasses.replace(options, dump=dump, registry=registry, kernels=kernels)
    compilation = chosen.prepare()
    compilation.share_options()
    # That has hashed the kernels' files, which this one, large and already loaded, can be spared.
    for name in served:
        compilation.add_file_kernel(f"{name}={_CALLBACK_KERNEL}")
    # JAX passes the callables with each call.
    compilation.set_callbacks([None] * callbacks)
    try:
        return compilation, compilation.compile(module)
    finally:
        usage.record(compilation)
