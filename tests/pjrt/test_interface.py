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
INVALID, UNIMPLEMENTED = 3, 12
UNTOUCHED = 0x5A5A5A5A5A5A5A5A


def read_table():
    plugin = ctypes.CDLL(PACKAGE / "lib/libTenonPjrt.so")
    plugin.GetPjrtApi.restype = ctypes.POINTER(ctypes.c_size_t)
    words = plugin.GetPjrtApi()
    # The size, the extensions and the version come first.
    addresses = words[5 : words[0] // 8]
    names = ["PJRT_Error_Destroy", "PJRT_Error_Message"]
    names += re.findall(r"PJRT_\w+", (ROOT / "pjrt/Abi/Entries.inc").read_text())
    return dict(zip(names, map(Entry, addresses), strict=True))


def make_arguments(size, *fields):
    words = [size, 0, *fields]
    return (ctypes.c_size_t * 24)(*words, *[UNTOUCHED] * (24 - len(words)))


def take_error(table, error):
    arguments = make_arguments(40, error)
    table["PJRT_Error_Message"](arguments)
    message = ctypes.string_at(*arguments[3:5]).decode()
    table["PJRT_Error_GetCode"](arguments)
    table["PJRT_Error_Destroy"](arguments)
    return arguments[3] & 0xFFFFFFFF, message


def test_every_entry_is_served_or_names_itself():
    table = read_table()
    sources = "".join(file.read_text() for file in ROOT.glob("pjrt/*.cpp"))
    unimplemented = table.keys() - set(re.findall(r"api\.(PJRT_\w+)", sources))
    assert all(table.values()) and "PJRT_Client_DmaMap" in unimplemented
    for name in unimplemented:
        refusal = take_error(table, table[name](make_arguments(16)))
        assert refusal == (UNIMPLEMENTED, f"Tenon does not implement {name}")


def test_arguments_that_are_too_short_are_refused_and_left_alone():
    table = read_table()
    arguments = make_arguments(24)
    refusal = take_error(table, table["PJRT_Plugin_Attributes"](arguments))
    assert refusal == (INVALID, "the arguments have a struct_size of 24; expected at least 32")
    assert set(arguments[2:]) == {UNTOUCHED}


@pytest.mark.parametrize("size", [72, 88, 120], ids=["older", "same", "newer"])
def test_only_the_fields_that_both_sides_know_are_used(size):
    table = read_table()
    arguments = make_arguments(size, 0, 0)
    assert table["PJRT_Client_Create"](arguments) is None
    client = arguments[8]
    assert client != UNTOUCHED and set(arguments[4:8] + arguments[9:]) == {UNTOUCHED}

    text = b"func.func @main(%x: tensor<5xf32>) -> tensor<5xf32> { return %x : tensor<5xf32> }"
    code, form = ctypes.create_string_buffer(text), ctypes.create_string_buffer(b"mlir")
    program = make_arguments(48, ctypes.addressof(code), len(text), ctypes.addressof(form), 4)
    compiled = make_arguments(56, client, ctypes.addressof(program), 0, 0)
    assert table["PJRT_Client_Compile"](compiled) is None
    found = make_arguments(32, compiled[6])
    assert table["PJRT_LoadedExecutable_GetExecutable"](found) is None
    # The two totals came last, and the caller may have neither, or further fields.
    memory = make_arguments(size + 32, found[3])
    assert table["PJRT_Executable_GetCompiledMemoryStats"](memory) is None
    end = min(size + 32, 120) // 8
    assert memory[4] == 20 and UNTOUCHED not in memory[:end] and set(memory[end:]) == {UNTOUCHED}
    table["PJRT_Executable_Destroy"](make_arguments(24, found[3]))
    table["PJRT_LoadedExecutable_Destroy"](make_arguments(24, compiled[6]))
    table["PJRT_Client_Destroy"](make_arguments(24, client))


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
