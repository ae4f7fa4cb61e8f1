"""Fourier transforms against NumPy in float64. Each test compiles many of them as one program."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export

import tenon

KINDS = ["FFT", "IFFT", "RFFT", "IRFFT"]
NUMPY = dict(zip(KINDS, [np.fft.fftn, np.fft.ifftn, np.fft.rfftn, np.fft.irfftn], strict=True))


def noise(shape, dtype, seed=0):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def type_of(shape, dtype):
    element = f"f{np.finfo(dtype).bits}"
    element = f"complex<{element}>" if np.dtype(dtype).kind == "c" else element
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


class Case:
    def __init__(self, kind, batch, lengths, part=np.float32):
        self.kind, self.batch, self.lengths = kind, batch, lengths
        pair = np.result_type(part, np.complex64)
        half = (*lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1)
        sides = {"RFFT": [(lengths, part), (half, pair)], "IRFFT": [(half, pair), (lengths, part)]}
        self.sides = sides.get(kind, [(lengths, pair)] * 2)
        self.types = [type_of(batch + shape, dtype) for shape, dtype in self.sides]

    def argument(self, rows=None):
        """Noise, so the argument of an IRFFT is not the spectrum of any real data."""
        shape, dtype = self.sides[0]
        return noise(tuple(rows if size == "?" else size for size in self.batch) + shape, dtype)

    def check(self, x, found):
        axes = range(-len(self.lengths), 0)
        expected = NUMPY[self.kind](x.astype(np.result_type(x, np.float64)), self.lengths, axes)
        assert_accurate(found, expected, f"{self.kind} of {self.types[0]}")


def assert_accurate(found, expected, subject=""):
    assert found.shape == expected.shape, subject
    error = np.linalg.norm((found - expected).ravel())
    assert error <= 5 * np.finfo(found.dtype).eps * np.linalg.norm(expected.ravel()), subject


def program(cases):
    arguments = ", ".join(f"%x{i}: {case.types[0]}" for i, case in enumerate(cases))
    results = ", ".join(case.types[1] for case in cases)
    body = "".join(
        f"  %y{i} = stablehlo.fft %x{i}, type = {case.kind}, length = {list(case.lengths)}"
        f" : ({case.types[0]}) -> {case.types[1]}\n"
        for i, case in enumerate(cases)
    )
    values = ", ".join(f"%y{i}" for i in range(len(cases)))
    return (
        f"func.func @main({arguments}) -> ({results}) {{\n{body}  return {values} : {results}\n}}"
    )


def check(cases, rows=(None,), **options):
    f = tenon.compile(program(cases), **options)
    for count in rows:
        arguments = [case.argument(count) for case in cases]
        for case, x, found in zip(cases, arguments, jax.tree.leaves(f(*arguments)), strict=True):
            case.check(x, found)


def all_kinds(batch, lengths, part=np.float32):
    return [Case(kind, batch, lengths, part) for kind in KINDS]


@pytest.mark.parametrize("part", [np.float32, np.float64])
def test_radices(part):
    lengths = [1, 2, 3, 12, 77, 90, 256, 17 * 19, 2 * 127, 6 * 137]
    check([case for n in lengths for case in all_kinds((11,), (n,), part)])


@pytest.mark.parametrize(
    "batch, length, part",
    [
        ((5,), 131, np.float64),  # A chirp in the kernel.
        ((3,), 8 * 1499, np.float32),  # The same as the first of two steps, with few columns.
        ((), 131 * 139, np.float64),  # The same in both steps.
        ((), 2 * 1009, np.float32),  # A chirp in two steps.
        ((), 65537, np.float64),  # A chirp that is too long for a table.
        ((), 3**6, np.float32),  # Two steps for want of lines.
        ((3,), 2 * 70_000, np.float32),  # Twiddle factors from two tables.
    ],
)
def test_lengths_beyond_one_kernel(batch, length, part):
    check(all_kinds(batch, (length,), part))


@pytest.mark.parametrize("options", [{}, {"optimize": False}, {"cpu": "x86-64"}], ids=str)
def test_ranks(options):
    check(
        all_kinds((2,), (12, 18)) + all_kinds((), (3, 4, 5), np.float64) + all_kinds((2,), (131,)),
        **options,
    )


def test_few_neighbours():
    check(all_kinds((9,), (20, 3)) + all_kinds(("?",), (131, 2)), rows=[5])


def test_transforms_share_their_passes(tmp_path):
    tenon.compile(program(all_kinds((16,), (256, 32))), dump=tmp_path)
    (code,) = (path.read_text() for path in tmp_path.glob("*emit*"))
    passes = re.findall(r"func\.func private @(fourier\.split\S*)\(", code)
    assert 0 < 2 * len(passes) <= code.count("call @fourier.split")


def test_long_columns():
    check([Case("FFT", (), (4100, 9)), Case("IRFFT", (2,), (137, 6))])


def test_blocks_in_groups():
    """The columns end in a partial group, whose last block is partial too."""
    check([Case("IFFT", (), (1024, 539)), Case("FFT", (), (600_000,))])


def test_run_time_batch():
    cases = all_kinds(("?",), (6, 20)) + [Case("RFFT", ("?", 2), (2 * 131,))]
    check([*cases, Case("IRFFT", ("?",), (8192,))], rows=[0, 1, 19])


@pytest.mark.parametrize("batch, lengths", [((0,), (8,)), ((3,), (0,)), ((), (0, 4))])
def test_empty(batch, lengths):
    cases = all_kinds(batch, lengths)
    results = tenon.compile(program(cases))(*[case.argument() for case in cases])
    assert [y.shape for y in results] == [batch + case.sides[1][0] for case in cases]


def test_threads_do_not_change_bits():
    cases = [Case("RFFT", (3,), (96, 100)), Case("IFFT", (), (1 << 15,))]
    arguments = [case.argument() for case in cases]
    one, two = (tenon.compile(program(cases), threads=n)(*arguments) for n in (1, 2))
    assert [y.tobytes() for y in one] == [y.tobytes() for y in two]


def test_lines_do_not_affect_each_other():
    case = Case("RFFT", (9,), (15,))
    x = case.argument()
    x[4] = np.nan
    case.check(np.delete(x, 4, 0), np.delete(tenon.compile(program([case]))(x), 4, 0))


@pytest.mark.parametrize("length", [16, 15, 262, 131])
def test_parts_that_real_data_cannot_have(length):
    forward, inverse = cases = [Case(kind, (4,), (length,)) for kind in ("RFFT", "IRFFT")]
    ends = [0] if length % 2 else [0, -1]
    spoiled = inverse.argument()
    spoiled.imag[:, ends] = np.nan
    spectrum, signal = tenon.compile(program(cases))(forward.argument(), spoiled)
    assert not spectrum.imag[:, ends].any()
    inverse.check(inverse.argument(), signal)


def test_operands_and_axes_cost_no_kernel():
    x, gain = noise((24, 20), np.complex64), noise((20,), np.complex64)
    for axis in 0, 1:
        traced = jax.jit(lambda x, gain, axis=axis: jnp.fft.fft(x * gain, axis=axis))
        f = tenon.compile(traced.lower(x, gain))
        assert f.kernel_count == 1
        assert_accurate(f(x, gain), np.fft.fft(x.astype(complex) * gain, axis=axis))


def test_symbolic_export():
    shape = jax.ShapeDtypeStruct(export.symbolic_shape("b, 10"), np.float32)
    f = tenon.compile(export.export(jax.jit(lambda x: jnp.fft.rfft(x, 16)))(shape))
    x = noise((13, 10), np.float32)
    assert_accurate(f(x), np.fft.rfft(x.astype(float), 16))


@pytest.mark.parametrize(("length", "step"), [(7, 2), (5, 3)])
def test_one_short_strided_line(length, step, tmp_path):
    def f(x):
        return jnp.fft.rfft(jax.lax.slice(x, [0], x.shape, [step]))

    x = noise((length * step,), np.float32)
    # This shape of code is what crashes LLVM's backend for AVX-512.
    tenon.build(export.export(jax.jit(f))(x), tmp_path / "wide.so", cpu="x86-64-v4")
    assert_accurate(tenon.jit(f)(x), np.fft.rfft(x[::step].astype(float)))


def test_refuses_a_chirp_beyond_the_limit():
    with pytest.raises(tenon.Error, match="prime factor above 127; the limit .* is 2147483648"):
        tenon.compile(program([Case("FFT", (), (131 << 25,))]))
