"""What the newest JAX writes is read beside any JAX. newest/write.py made the files."""

import struct
from pathlib import Path

import numpy as np
import pytest

import tenon

FOLDER = Path(__file__).parent / "newest"


def read(name):
    return (FOLDER / name).read_bytes()


@pytest.mark.parametrize("form", ["artifact", "bytecode"])
def test_every_form_is_the_same_program(form):
    assert str(tenon.parse(read(f"program.{form}"))) == str(tenon.parse(read("program.mlir")))


@pytest.mark.parametrize("form", ["artifact", "bytecode"])
def test_an_unsupported_element_is_named(form):
    with pytest.raises(tenon.Error, match="f8E5M3FNU is not supported"):
        tenon.parse(read(f"f8E5M3FNU.{form}"))


@pytest.mark.parametrize("element", ["complex<f16>", "complex<bf16>", "ui1", "f8E5M3FNU"])
def test_an_unsupported_element_is_named_in_text(element):
    t = f"tensor<2x{element}>"
    with pytest.raises(tenon.Error, match=element):
        tenon.compile(
            f"func.func @main(%x: {t}) -> {t} {{ %0 = stablehlo.add %x, %x : {t}\n return %0 : {t} }}"
        )


def test_an_artifact_of_a_later_release():
    artifact = read("program.artifact")
    later = artifact.replace(b"StableHLO_v1.27.4", b"StableHLO_v1.99.0")
    assert later != artifact and str(tenon.parse(later)) == str(tenon.parse(artifact))
    for known, unknown in [(b"fma_v1", b"fms_v1"), (b"exp2_v1", b"exp2_v2")]:
        message = rf"{unknown.decode()}.*StableHLO 1\.99\.0, and Tenon reads up to 1\.27\.4"
        with pytest.raises(tenon.Error, match=message):
            tenon.parse(later.replace(known, unknown))


def with_field(content, slot, value):
    """Sets a 16-bit field of a flatbuffer's root table."""
    (root,) = struct.unpack_from("<I", content)
    vtable = root - struct.unpack_from("<i", content, root)[0]
    (offset,) = struct.unpack_from("<H", content, vtable + 4 + 2 * slot)
    changed = bytearray(content)
    struct.pack_into("<H", changed, root + offset, value)
    return bytes(changed)


@pytest.mark.parametrize("number", [13, 14])
def test_an_export_of_this_format_or_a_later_one(number):
    f = tenon.compile(with_field(read("function.exported"), 0, number))
    x = np.float32([0.5, 3, 10])
    y = f(x, np.zeros(2, np.uint32), np.zeros(2, np.int8), np.float32(5))
    np.testing.assert_allclose(y, 5 * x + 2**x, rtol=1e-6)


def test_an_export_of_a_later_calling_convention():
    with pytest.raises(tenon.Error, match="calling convention 11, and the newest known is 10"):
        tenon.parse(with_field(read("function.exported"), 14, 11))
