"""The table of functions, as a client other than JAX sees it."""

import ctypes
import re
from pathlib import Path

import pytest
from jaxlib import xla_client

import tenon
from tests.support.backend import run_script
from tests.support.paths import ROOT

PACKAGE = Path(tenon.__file__).parent
Entry = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


def read_table():
    plugin = ctypes.CDLL(PACKAGE / "lib/libTenonPjrt.so")
    plugin.GetPjrtApi.restype = ctypes.POINTER(ctypes.c_size_t)
    words = plugin.GetPjrtApi()
    # The size, the extensions and the version come first.
    addresses = words[5 : words[0] // 8]
    names = re.findall(r"PJRT_\w+", (PACKAGE.parents[1] / "pjrt/Entries.inc").read_text())
    return dict(zip(names, map(Entry, addresses), strict=True))


def test_every_entry_is_served_or_names_itself():
    table = read_table()
    sources = "".join(file.read_text() for file in ROOT.glob("pjrt/*.cpp"))
    unimplemented = table.keys() - set(re.findall(r"api\.(PJRT_\w+)", sources))
    assert all(table.values()) and "PJRT_Client_DmaMap" in unimplemented
    for name in unimplemented:
        arguments = (ctypes.c_size_t * 5)()
        arguments[2] = table[name](arguments)
        table["PJRT_Error_Message"](arguments)
        assert ctypes.string_at(*arguments[3:]).decode() == f"Tenon does not implement {name}"
        table["PJRT_Error_GetCode"](arguments)
        assert arguments[3] & 0xFFFFFFFF == 12  # UNIMPLEMENTED
        table["PJRT_Error_Destroy"](arguments)


def test_the_plug_in_needs_none_of_tenons_python():
    script = """
        import sys, jax
        y = jax.numpy.arange(4).sum()
        print(y, y.device, "tenon" in sys.modules)
    """
    # JAX logs that it does not know this plug-in.
    environment = {"JAX_PLATFORMS": "plain", "JAX_LOGGING_LEVEL": "ERROR"}
    path = f"plain:{PACKAGE / 'lib/libTenonPjrt.so'}"
    assert (
        run_script(script, PJRT_NAMES_AND_LIBRARY_PATHS=path, **environment) == "6 tenon:0 False\n"
    )


@pytest.mark.parametrize(
    "options, message",
    [({"device_count": 257}, "cannot have 257 devices"), ({"colour": "red"}, "option 'colour'")],
)
def test_a_client_with_a_bad_option_is_refused(options, message):
    with pytest.raises(RuntimeError, match=message):
        xla_client.make_c_api_client("tenon", options)
