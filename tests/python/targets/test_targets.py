"""Libraries for other processors, run under QEMU."""

import re
import subprocess

import jax
import jax.numpy as jnp
import jaxlib
import ml_dtypes
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.elements import NARROW_FLOATS, assert_within, samples, widened
from tests.support.emulated import Emulator, Refused
from tests.support.one_op import integers
from tests.support.paths import SUPPORT
from tests.support.programs import binary, composite

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
AARCH64 = ("--target", "aarch64-linux-gnu")


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return Emulator("aarch64", tmp_path_factory.mktemp("aarch64"))


@pytest.fixture(scope="module")
def x86(tmp_path_factory):
    return Emulator("x86_64", tmp_path_factory.mktemp("x86_64"))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with jax.enable_x64():
        yield


def command(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True)


def build(source, *options, output="./model.so"):
    with open("model", "wb") as file:
        file.write(source.encode() if isinstance(source, str) else source)
    done = command("tenon", "compile", "model", "-o", output, *options)
    if done.returncode != 0:
        raise tenon.Error(done.stderr)
    return output


def export(function, *arguments):
    return jax.export.export(jax.jit(function, keep_unused=True))(*arguments).serialize()


def assert_same_as_here(arm, function, *arguments, options=(), tolerance=0):
    source = export(function, *arguments)
    found = arm.call(build(source, *AARCH64, *options), *arguments)
    expected = jax.tree.leaves(tenon.compile(source)(*arguments))
    for number, (got, want) in enumerate(zip(found, expected, strict=True)):
        assert got.dtype == want.dtype
        if tolerance:
            np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=f"result {number}")
        elif "int" in got.dtype.name:
            np.testing.assert_array_equal(got, want, f"result {number}")
        else:
            got, want = got.astype(np.complex128).real, want.astype(np.complex128).real
            np.testing.assert_array_equal(got, want, f"result {number}")
            assert (np.signbit(got) == np.signbit(want))[~np.isnan(want)].all(), number


def floats(*shape):
    return integers(*shape, dtype=np.float32)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, ml_dtypes.bfloat16])
def test_products(arm, dtype):
    x, y, z = (integers(*shape, dtype=dtype) for shape in [(67, 301), (301, 45), (301, 150)])

    def products(x, y, z):
        return x @ y, z.T @ y, x @ x.T, x[0] @ y, x @ y[:, 0], x[:3, :7] @ y[:7]

    found = arm.call(build(export(products, x, y, z), *AARCH64), x, y, z)
    for got, want in zip(found, products(*(a.astype(float) for a in (x, y, z))), strict=True):
        np.testing.assert_array_equal(got, want.astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_dot_instructions_are_exact(arm, dtype):
    rng = np.random.default_rng(0)
    x, y, z = (
        rng.choice([0, 1, 127, 128, 255], shape).astype(element)
        for shape, element in [((67, 300), np.int8), ((300, 45), dtype), ((299, 50), dtype)]
    )

    def products(x, y, z):
        pairs = (x, y), (z.T, y[1:])
        return [jnp.dot(*pair, preferred_element_type=np.int32) for pair in pairs]

    assert_same_as_here(arm, products, x, y, z, options=("--cpu", "neoverse-n1"))


def convolve(x, w, stride=1, groups=1):
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, w, (stride, stride), "SAME", dimension_numbers=layout, feature_group_count=groups
    )


def test_convolutions(arm):
    def convolutions(x, w):
        return (
            convolve(x, w),
            convolve(x[..., :7], w[:, :, :7, :21], stride=2),
            convolve(x, w[:, :, :1], groups=64),
        )

    x, w = floats(1, 24, 24, 64), floats(3, 3, 64, 64)
    found = arm.call(build(export(convolutions, x, w), *AARCH64), x, w)
    for got, want in zip(found, convolutions(x, w), strict=True):
        np.testing.assert_allclose(got, want, atol=0.05)


@pytest.mark.parametrize(
    "function, shapes",
    [
        (jnp.matmul, [(96, 256), (256, 64)]),
        (lambda x, y: x.T @ y, [(256, 192), (256, 64)]),
        (convolve, [(1, 12, 12, 16), (3, 3, 16, 32)]),
        (convolve, [(1, 24, 24, 64), (3, 3, 64, 64)]),
    ],
)
def test_neon_tiles_multiply_by_lanes_and_stay_in_registers(tmp_path, function, shapes):
    build(export(function, *(floats(*shape) for shape in shapes)), *AARCH64, "--dump", "dump")
    assembly = "".join(file.read_text() for file in tmp_path.glob("dump/*.s"))
    by_lane = r"fmla\s+v\d+\.4s, v\d+\.4s, v\d+\.s\[\d\]"
    loop = max(assembly.split("\n.LBB"), key=lambda block: len(re.findall(by_lane, block)))
    loop = loop[: re.search(r"\t(b\.\w+|cbn?z)\t", loop).start()]
    assert len(re.findall(by_lane, loop)) >= 16
    assert len(re.findall(by_lane, loop)) >= 4 * len(re.findall(r"\tld", loop))
    assert "Spill" not in loop and "Reload" not in loop


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_elementary_functions(arm, dtype):
    names = "exp expm1 log log1p tanh sin cos cbrt arctan sqrt".split()
    x = samples(dtype, 500)
    source = export(lambda x: [getattr(jnp, name)(x) for name in names], x)
    for name, got in zip(names, arm.call(build(source, *AARCH64), x), strict=True):
        assert_within(3, got, getattr(np, name)(widened(x)), x)


SPECIAL = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -7.3, 255.9, 65520, 1e-7, 1e-40, 3e9, -3e9, 2e19, 1e300]
SPECIAL = np.array([*SPECIAL, np.inf, -np.inf, np.nan, 1 + 2.0**-11 + 2.0**-40])


@pytest.mark.parametrize("options", [(), ("-O0",), ("--cpu", "neoverse-v2")], ids=str)
def test_special_values_and_conversions(arm, options):
    def function(x, y):
        results = [x.astype(dtype).astype("f4") for dtype in NARROW_FLOATS]
        for a, b in [(x.astype(t), y.astype(t)) for t in ("f8", "f4", "f2", "bfloat16")]:
            results += [lax.max(a, b), lax.min(a, b), a * b, a / b, lax.rem(a, b), a < b]
            results += [lax.round(a), jnp.rint(a), jnp.floor(a), jnp.sign(a), a[:17].max()]
            results += [a.astype(dtype) for dtype in ("i1", "u2", "i4", "u4", "i8", "u8")]
        i, j = x.astype("i4"), y.astype("i4")
        results += [lax.div(i, j), lax.rem(i, j), i << j, i >> j, lax.clz(i)]
        return [*results, lax.population_count(i), x.astype("u8").astype("f4")]

    x, y = (grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL))
    assert_same_as_here(arm, function, x, y, options=options)


def test_loops_sorting_indexing_and_random_numbers(arm):
    def function(x):
        carry, rows = lax.scan(lambda c, row: (jnp.maximum(c, row) - 1, c.sum()), x[0], x)
        places = jnp.argsort(x[0])
        bits = jax.random.bits(jax.random.key(1), (99,))
        sorts = jnp.sort(x.ravel()), lax.top_k(x, 3), x.argmax(1)
        return carry, rows, sorts, x[:, places], x.at[places % 7].add(1), x.cumsum(1), bits

    assert_same_as_here(arm, function, floats(40, 130))


def test_no_thread_takes_the_callers_rounding_mode(arm):
    x = np.ones(1 << 21, np.float32)
    library = build(export(lambda x: x + np.float32(1e-10), x), *AARCH64)
    (found,) = arm.call(library, x, threads=4, round_upward=True)
    assert (found == x).all()


def test_symbolic_shapes(arm):
    def attend(x, w):
        return jax.nn.softmax(x @ w @ x.T) @ x

    w = floats(24, 24) / 64
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 24"), np.float32)
    library = build(export(attend, shape, w), *AARCH64)
    for n in (1, 7, 50):
        (found,) = arm.call(library, floats(n, 24), w)
        np.testing.assert_allclose(found, attend(floats(n, 24), w), atol=1e-4)
    with pytest.raises(Refused, match="argument 1"):
        arm.call(library, floats(3, 24), floats(24, 5))


@pytest.mark.parametrize(
    "options, sections",
    [
        ((), ["lrodata", "rodata", "text", "bss"]),
        (("--side-file",), ["rodata", "text", "bss", "lbss"]),
    ],
)
def test_weights_may_be_any_distance_from_the_code(arm, tmp_path, options, sections):
    x, w = floats(13, 200), floats(200, 170)
    np.savez("weights.npz", w=w)
    options = [*AARCH64, *options, "--bind", "weights.npz", "--dump", "dump"]
    library = build(export(lambda x, w: x @ w, x, w), *options)
    np.testing.assert_array_equal(arm.call(library, x)[0], x @ w)
    table = command("readelf", "-S", library).stdout
    assert re.findall(r" \.(l?rodata|text|l?bss) ", table) == sections
    assert any(":got:" in file.read_text() for file in tmp_path.glob("dump/*.s"))


def test_factorizations_and_fourier_transforms(arm):
    def function(x):
        a = x @ x.T + 40 * jnp.eye(40)
        return jnp.linalg.cholesky(a), jnp.linalg.solve(a, x), *jnp.linalg.qr(a), jnp.fft.fft(x)

    assert_same_as_here(arm, function, integers(40, 30, dtype=np.float64), tolerance=1e-9)


def test_batches_of_linear_algebra(arm):
    def function(x):
        a = x @ x.mT + 40 * jnp.eye(7)
        solved = lax.linalg.tridiagonal_solve(a[:, 0], a[:, 1], a[:, 2], x)
        factors = jnp.linalg.cholesky(a), jnp.linalg.solve(a, x), *jnp.linalg.qr(a)
        return *factors, jnp.linalg.eigvalsh(a), jnp.linalg.svdvals(x), solved

    assert_same_as_here(arm, function, integers(11, 7, 5, dtype=np.float64), tolerance=1e-9)


# Debian has no LAPACK for cross-compiling. This stands in for it, for sorted diagonal matrices.
SYEVD = """
void dsyevd_(char *job, char *triangle, int *n, double *a, int *pitch, double *values,
             double *work, int *work_size, int *integers, int *integers_size, int *info) {
  *info = 0;
  *work = *integers = 1;
  for (int i = 0; i < *n && *work_size != -1; ++i) {
    values[i] = a[i * *pitch + i];
    a[i * *pitch + i] = 1;
  }
}
"""


def test_kernels_call_the_targets_lapack(arm, tmp_path):
    values = np.arange(1.0, 1026)
    library = build(export(lax.linalg.eigh, np.diag(values)), *AARCH64)
    with pytest.raises(Refused, match="liblapack.so.3"):
        arm.call(library, np.diag(values))
    (tmp_path / "syevd.c").write_text(SYEVD)
    arm.build("syevd.c", "-shared", "-fPIC", "-o", "liblapack.so.3")
    vectors, found = arm.call(library, np.diag(values))
    np.testing.assert_array_equal(found, values)
    np.testing.assert_array_equal(vectors, np.eye(1025))


def test_a_native_kernel_is_opened_on_the_target(arm):
    source = SUPPORT / "relu_kernels.c"
    arm.build(source, "-shared", "-fPIC", f"-I{jaxlib.__path__[0]}/include", "-o", "librelu.so")
    identity = composite("%y = stablehlo.reshape %x : (T) -> T")
    library = build(identity, *AARCH64, "--kernel", "my.op=librelu.so:relu")
    x = np.float32([-1, 2, -3, 4])
    np.testing.assert_array_equal(arm.call(library, x)[0], np.maximum(x, 0))


@pytest.mark.parametrize(
    "cpu, suffices, lacks, missing",
    [
        ("x86-64", "qemu64,-sse3", None, None),
        ("x86-64-v2", "Nehalem", "core2duo", "sse4.1"),
        ("x86-64-v3", "Haswell", "Nehalem", "movbe"),
        ("x86-64-v3", None, "Haswell,-avx2", "avx2"),
        ("x86-64-v3", None, "Haswell,-xsave", "avx"),
        ("x86-64-v4", None, "Haswell", "avx512f"),
        ("generic", "cortex-a53", None, None),
        ("cortex-a76", "neoverse-n1", "cortex-a72", "fullfp16"),
        ("alderlake", None, "Haswell", "avxvnni"),
    ],
)
def test_a_processor_that_lacks_instructions_gets_a_message(
    arm, x86, cpu, suffices, lacks, missing
):
    emulator, options = (x86, ()) if cpu.startswith(("x86", "alderlake")) else (arm, AARCH64)
    x = floats(70, 70)
    library = build(export(lambda x: jnp.floor(x @ x / 4), x), "--cpu", cpu, *options)
    if suffices:
        np.testing.assert_array_equal(emulator.call(library, x, cpu=suffices)[0], x @ x // 4)
    if lacks:
        with pytest.raises(Refused, match=f"needs {missing}, which this CPU lacks"):
            emulator.call(library, x, cpu=lacks)


def test_a_library_of_another_architecture_is_refused():
    library = build(binary(), *AARCH64)
    with pytest.raises(tenon.Error, match="is for AArch64 and this machine is x86-64"):
        tenon.load(library)


@pytest.mark.parametrize(
    "options, message",
    [
        (["--target", "riscv64-linux-gnu"], "unknown target 'riscv64-linux-gnu'; expected x86_64-"),
        (["--target", "aarch64-linux-musl"], "unknown target"),
        (["--target", "aarch64_be-linux-gnu"], "unknown target"),
        (["--target", "arm64-apple-macos"], "unknown target"),
        (["--cpu", "neoverse-n1"], "an AArch64 CPU; give the target aarch64-linux-gnu"),
        ([*AARCH64, "--cpu", "native"], "unknown AArch64 CPU 'native'"),
        ([*AARCH64, "--cpu", "x86-64-v3"], "unknown AArch64 CPU 'x86-64-v3'"),
    ],
)
def test_unknown_names(options, message):
    with pytest.raises(tenon.Error, match=message):
        build(binary(), *options)


def test_the_cache_tells_targets_apart(monkeypatch, tmp_path):
    monkeypatch.setenv("TENON_CACHE_SIZE", "1G")
    monkeypatch.setenv("TENON_CACHE_DIR", str(tmp_path / "cache"))
    build(binary())
    assert "is for AArch64" in command("tenon", "bench", "model", *AARCH64).stderr


def test_a_compiled_library_takes_no_target():
    done = command("tenon", "bench", build(binary()), *AARCH64)
    assert "compiled already" in done.stderr


def test_tenon_opt_takes_a_target(arm, tmp_path):
    (tmp_path / "model.mlir").write_text(binary())
    target = "target=aarch64-linux-gnu"
    steps = [f"--tenon-phases={target}", f"--tenon-link=output=model.so {target}"]
    assert command("tenon-opt", "model.mlir", *steps).stderr == ""
    np.testing.assert_array_equal(arm.call("./model.so", floats(4), floats(4))[0], 2 * floats(4))
