"""Arrays whose memory is not the whole of their meaning, or is not theirs alone."""

import array
import ctypes
import os
import shutil

import jax
import numpy as np
import pytest

import tenon
from tests.support.programs import binary

X = np.float32([1, 2, 3, 4])
SCALE = """func.func @main(%w: tensor<4xf32>, %x: tensor<?xf32>) -> tensor<4xf32> {
  return %w : tensor<4xf32>
}"""


class Refusing(array.array):
    """It has a buffer too, which nobody may take instead."""

    def __dlpack__(self, **options):
        raise BufferError("the conjugate bit is set")


class Producer:
    def __dlpack__(self, **options):
        return X.__dlpack__(**options)


class Negated(Producer):
    def is_neg(self):
        return True


class Patched(Producer):
    """Its DLManagedTensorVersioned has another int32 at some offset."""

    def __init__(self, offset, value):
        self.offset, self.value = offset, value

    def __dlpack__(self, **options):
        capsule = super().__dlpack__(**options)
        kind = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        start = kind(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
        ctypes.c_int32.from_address(start + self.offset).value = self.value
        return capsule


class Old:
    def __dlpack__(self, stream=None):
        return X.__dlpack__()


class Broken:
    def __dlpack__(self, **options):
        return X


@pytest.mark.parametrize(
    "value, reason",
    [
        (Refusing("f", X), "raised BufferError: the conjugate bit is set"),
        (Negated(), "resolve_neg"),
        (Patched(0, 2), "version 2"),
        (Patched(40, 2), "not in the CPU's memory"),
        (Broken(), "no unused capsule"),
        (np.ma.masked_greater(X, 3), "mask"),
        (np.ma.masked_greater(X[::-1], 3), "mask"),
    ],
)
def test_refusals_give_their_reason(value, reason):
    program = binary(shape="4xf32")
    with pytest.raises(tenon.Error, match=f"argument 1 .*{reason}"):
        tenon.compile(program)(X, value)
    with pytest.raises(tenon.Error, match=reason):
        tenon.verify(program, X, value)
    with pytest.raises(tenon.Error, match=reason):
        tenon.compile(program, bind={"1": value})


def test_jit_refuses_a_masked_array():
    f = tenon.jit(lambda x: x.sum())
    f(X)
    with pytest.raises(tenon.Error, match="mask"):
        f(np.ma.masked_greater(X, 3))


@pytest.mark.parametrize("value", [Old(), Patched(4, 99), np.ma.masked_greater(X, 9)])
def test_what_loses_nothing_is_taken(value):
    assert tenon.compile(binary(shape="4xf32"))(X, value).tolist() == [2, 4, 6, 8]


def increment(size):
    return tenon.compile(jax.jit(lambda x: x + 1, donate_argnums=0).lower(np.zeros(size, "f")))


@pytest.mark.parametrize("size", [4, 1 << 15])
def test_donation_writes_only_to_an_arrays_own_memory(size, tmp_path):
    step, zeros = increment(size), np.zeros(size, "f")
    np.save(tmp_path / "x.npy", zeros)
    lenders = [
        np.zeros((3, size), "f")[1:2],
        np.load(tmp_path / "x.npy", mmap_mode="r+"),
        np.frombuffer(bytearray(4 * size), "f"),
        np.from_dlpack(zeros),
        step((zeros - 1)[:]),
    ]
    for lender in lenders:
        assert (step(np.asarray(lender).reshape(size)) == 1).all() and not lender.any()
    mapped = np.asarray(np.load(tmp_path / "x.npy", mmap_mode="r+"))
    assert (step(mapped) == 1).all() and not mapped.any()
    for owner in zeros, step(zeros[:]), np.zeros((1, size), "f").reshape(size):
        assert step(owner) is owner


def test_bound_arrays_are_those_of_the_time_of_binding(tmp_path):
    np.save(tmp_path / "w.npy", X)
    original, mapped = X.copy(), np.load(tmp_path / "w.npy", mmap_mode="r+")
    locked = X.copy()
    locked.flags.writeable = False
    views = np.broadcast_to(original, 4), np.load(tmp_path / "w.npy", mmap_mode="r"), locked
    programs = [tenon.compile(SCALE, bind={"0": view}) for view in views]
    locked.flags.writeable = True
    for changed in original, mapped, locked:
        changed += 100
    assert [program(X).tolist() for program in programs] == [X.tolist()] * 3


def test_a_bound_file_that_keeps_its_size_and_time_is_seen_to_change(tmp_path):
    file = tmp_path / "w.npz"
    np.savez(file, **{"0": X})
    program, before = tenon.compile(SCALE, bind=file), file.stat()
    np.savez(file, **{"0": -X})
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(tenon.Error, match="w.npz has changed or gone"):
        program(X)


def test_new_shapes_do_not_get_another_kernel(tmp_path, relu_kernels):
    library = shutil.copy(relu_kernels, tmp_path)
    text = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = stablehlo.custom_call @relu(%x) {api_version = 4 : i32, backend_config = {}}
        : (tensor<?xf32>) -> tensor<?xf32>
      return %y : tensor<?xf32>
    }"""
    program = tenon.compile(text, kernels={"relu": f"{library}:relu"})
    with open(library, "ab") as file:
        file.write(b"rebuilt")
    with pytest.raises(tenon.Error, match="librelu.so has changed or gone"):
        program(X)
