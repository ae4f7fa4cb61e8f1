"""The decisions of the cache on disk. A miss writes a new file, and a hit marks an old one used."""

import ctypes
import os
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pytest

import tenon
from tests.support.paths import ROOT
from tests.support.programs import binary, composite

X = np.float32([-1, 2, -3, 4])
ADD = binary("add")
NEGATE = composite("%y = stablehlo.negate %x : T")
RELU = composite("%0 = stablehlo.constant dense<0.0> : T\n%y = stablehlo.maximum %x, %0 : T")


class Folder:
    def __init__(self, path):
        self.path = path

    def entries(self):
        return {file: file.stat() for file in self.path.glob("*")}

    def watch(self, action, *arguments, **options):
        """What the cache did during `action`, whose result is kept in `self.result`."""
        before = self.entries()
        self.result = action(*arguments, **options)
        for file, now in self.entries().items():
            self.entry = file
            if file not in before or now.st_ino != before[file].st_ino:
                return "miss"
            if now.st_mtime_ns != before[file].st_mtime_ns:
                return "hit"
        return "off"

    def compile(self, source, **options):
        return self.watch(tenon.compile, source, **options)

    def twice(self, source, **options):
        return self.compile(source, **options), self.compile(source, **options)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("TENON_CACHE_SIZE")
    Path("add.mlir").write_text(ADD)
    return Folder(tmp_path / "cache")


def list_loaded_libraries():
    return {Path(name) for name in Path("/proc/self/maps").read_text().split() if ".so" in name}


def cli(*arguments, preloaded=(), env=None, **options):
    """Runs on the libraries that this Python has in place of the system's, which are in the key."""
    own = [file for file in list_loaded_libraries() if file.parent == Path(sys.base_prefix, "lib")]
    env = (env or os.environ) | {"LD_PRELOAD": " ".join(map(str, [*preloaded, *own]))}
    return subprocess.run(
        ["tenon", *arguments], capture_output=True, text=True, check=True, env=env, **options
    )


def test_a_hit_is_the_same_library(cache):
    assert cache.twice(ADD) == ("miss", "hit")
    np.testing.assert_array_equal(cache.result(X, X), X + X)
    cache.result.save("model.so")
    cached = Path("model.so").read_bytes()
    tenon.compile(ADD, cache=False).save("model.so")
    assert Path("model.so").read_bytes() == cached
    assert cache.compile(tenon.parse(ADD)) == "hit"
    assert cache.compile(ADD, threads=1, cpu="native", registry=tenon.Registry()) == "hit"


def export_from(line, text):
    """The artifact of a function `f` that starts on that line of a script."""
    scope = {"jax": jax}
    exec(compile("\n" * line + text, "script.py", "exec"), scope)
    return jax.export.export(jax.jit(scope["f"]))(X).mlir_module_serialized


def test_moving_a_function_in_its_script_keeps_the_hit(cache):
    first, moved = (export_from(line, "def f(x): return x * 2") for line in (1, 2))
    assert first != moved
    assert [cache.compile(first), cache.compile(moved)] == ["miss", "hit"]
    np.testing.assert_array_equal(cache.result(X), X * 2)
    for other in (
        "def f(x): return x * 2.0000002",
        "def f(x): return x + 2",
        "def f(y): return y * 2",
    ):
        assert cache.compile(export_from(2, other)) == "miss", other


@pytest.mark.parametrize(
    "body",
    [
        "jax.lax.composite(lambda x: -x, 'my.negate')(x)",
        """jax.shard_map(
            lambda x: jax.lax.psum(x, 'i'),
            mesh=jax.sharding.AbstractMesh((2,), ('i',), (jax.sharding.AxisType.Auto,)),
            in_specs=jax.P('i'), out_specs=jax.P())(x)""",
    ],
    ids=["in the report", "in the library"],
)
def test_what_quotes_a_line_is_compiled_again_when_it_moves(cache, body):
    for line in 1, 2:
        assert cache.twice(export_from(line, f"def f(x): return {body}")) == ("miss", "hit")


def test_each_part_of_the_key(cache, monkeypatch):
    both = ADD + binary("multiply", name="other")
    Path("same.mlir").write_text(ADD)
    for source, options in [
        (ADD, {}),
        ("add.mlir", {}),
        ("same.mlir", {}),
        ("\n" + ADD, {}),
        (both, {}),
        (both, {"function": "other"}),
        (ADD, {"optimize": False}),
        (ADD, {"cpu": "x86-64"}),
        (ADD, {"cpu": "x86-64-v2"}),
    ]:
        assert cache.twice(source, **options) == ("miss", "hit"), options
    Path("add.mlir").write_text(binary("subtract"))
    assert cache.compile("add.mlir") == "miss"
    monkeypatch.delenv("TENON_VERIFY_EACH")
    assert cache.compile(ADD) == "miss"


def test_a_library_without_a_build_id_counts_by_its_contents(cache):
    """conda's are such, and its Python loads them in place of the system's."""
    libm = next(file for file in list_loaded_libraries() if file.name == "libm.so.6")
    before, note, after = libm.read_bytes().partition(b"\3\0\0\0GNU\0")
    assert note

    def run(owner):
        Path("libm.so.6").write_bytes(before + note.replace(b"GNU", owner) + after)
        inputs = ["--input", "4xf32=1"] * 2
        return cache.watch(cli, "run", "add.mlir", *inputs, preloaded=["./libm.so.6"])

    assert [run(b"ONE"), run(b"ONE"), run(b"TWO")] == ["miss", "hit", "miss"]


def test_platform_index(cache):
    def function(x):
        return jax.lax.platform_dependent(x, cpu=lambda x: x + 1, cuda=lambda x: x + 2)

    exported = jax.export.export(jax.jit(function), platforms=["cpu", "cuda"])(X)
    for index in 0, 1:
        assert cache.twice(exported.mlir_module_serialized, platform_index=index) == ("miss", "hit")
        np.testing.assert_array_equal(cache.result(X), X + 1 + index)


def test_another_build_of_the_compiler(cache):
    library = Path(tenon.__file__).parents[2] / "lib/libTenon.so"
    code = bytearray(library.read_bytes())
    code[code.index(b"\3\0\0\0GNU\0") + 8] ^= 1
    Path("libTenon.so").write_bytes(code)
    other = os.environ | {"LD_LIBRARY_PATH": os.getcwd()}
    command = "compile", "add.mlir", "-o", "add.so"
    outcomes = [cache.watch(cli, *command, env=env) for env in (None, other, other, None)]
    assert outcomes == ["miss", "miss", "hit", "hit"]


def test_each_signature_of_a_polymorphic_program(cache):
    source = binary("add", "?xf32")
    for expected in "miss", "hit":
        assert cache.compile(source) == "off"
        function = cache.result
        assert function.kernel_count is None
        for x in X, X[:3]:
            assert cache.watch(function, x, x) == expected
            np.testing.assert_array_equal(cache.result, x + x)
        assert cache.watch(function.save, "any.so") == expected


def test_jit(cache):
    def run():
        return tenon.jit(jax.numpy.negative)(X)

    assert [cache.watch(run) for _ in range(2)] == ["miss", "hit"]
    np.testing.assert_array_equal(cache.result, -X)
    assert cache.watch(tenon.jit(jax.numpy.abs, cache=False), X) == "off"


def test_commands_share_it_with_python(cache):
    inputs = ["--input", "4xf32=1,2,3,4"] * 2
    assert cache.watch(cli, "compile", "add.mlir", "-o", "add.so") == "miss"
    assert cache.compile("add.mlir") == "hit"
    assert cache.watch(cli, "run", "add.mlir", *inputs) == "hit"
    assert cache.result.stdout == cli("run", "add.mlir", "--no-cache", *inputs).stdout
    assert cache.watch(cli, "run", "add.mlir", "--no-cache", *inputs) == "off"
    assert "(from the cache)" in cli("bench", "add.mlir").stdout


def test_kernel_library_counts_by_its_contents(cache, relu_kernels):
    shutil.copy(relu_kernels, "k.so")
    for symbol, result in ("relu", 0), ("leaky", np.float32(-0.01)):
        assert cache.twice(NEGATE, kernels={"my.op": f"k.so:{symbol}"}) == ("miss", "hit")
        assert cache.result(X)[0] == result
    # A process refuses a kernel's file that has changed since it loaded it.
    Path("negate.mlir").write_text(NEGATE)
    command = "compile", "negate.mlir", "--kernel", "my.op=k.so:relu", "-o", "negate.so"
    cli(*command)
    assert cache.watch(cli, *command) == "hit"
    Path("new.so").write_bytes(relu_kernels.read_bytes() + b"\0")
    os.replace("new.so", "k.so")
    assert cache.watch(cli, *command) == "miss"


def build_plugin(*flags):
    build = Path(tenon.__file__).parents[2]
    headers = subprocess.check_output(["llvm-config-22", "--includedir"], text=True).strip()
    source = ROOT / "tests/unit/FaultyPlugin.c"
    includes = f"-I{build}/include", f"-I{headers}"
    subprocess.run(["clang-22", "-shared", "-fPIC", *includes, *flags, source, "-onew"], check=True)
    os.replace("new", "plugin.so")


def test_a_plugin_may_read_anything_and_so_turns_it_off(cache):
    build_plugin("-DFAULT=0", "-Wl,--build-id")
    assert cache.twice("add.mlir", plugins=["plugin.so"]) == ("off", "off")


@pytest.mark.parametrize("size", [1024, 100_000])
def test_a_program_that_holds_an_array_stays_out(cache, size):
    data = np.arange(size).astype(np.uint8)
    f = jax.jit(lambda i: jax.numpy.asarray(data)[i])
    for source in f.lower(0), jax.export.export(f)(0), tenon.parse(f.lower(0)):
        assert cache.compile(source) == "off"


def test_an_entry_shows_neither_small_constants_nor_paths(cache):
    key = np.frombuffer(b"a short secret!!", np.uint8)
    f = jax.jit(lambda i: jax.lax.composite(lambda x: x, "my.op")(jax.numpy.asarray(key)[i]))
    assert cache.twice(f.lower(0)) == ("miss", "hit")
    assert cache.result(np.int32(2)) == ord("s")
    stored = cache.entry.read_bytes()
    assert key.tobytes() not in stored and b"test_cache.py" not in stored


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets x86's MXCSR")
def test_a_library_does_not_depend_on_the_float_mode_of_its_compiler():
    Path("mode.c").write_text("#include <xmmintrin.h>\nvoid set(int mode) { _mm_setcsr(mode); }")
    subprocess.run(["cc", "-shared", "-fPIC", "mode.c", "-o", "mode.so"], check=True)
    w = np.linspace(1e-30, 2e-30, 16384, dtype=np.float32)

    def f(x):
        folded = jax.numpy.exp(jax.lax.full((), -100.0))
        return x * (jax.numpy.asarray(w) * 1e-10), x * (jax.numpy.asarray(w) / 3), x * folded

    model, set_mode = jax.export.export(jax.jit(f))(w), ctypes.CDLL("./mode.so").set
    tenon.build(model, "m.so", cache=False)
    usual = Path("m.so").read_bytes()
    set_mode(0x1F80 | 0x8040 | 0x4000)
    try:
        tenon.build(model, "m.so", cache=False)
    finally:
        set_mode(0x1F80)
    assert Path("m.so").read_bytes() == usual


def test_what_turns_it_off(cache, relu_kernels, monkeypatch):
    registry = tenon.Registry()
    registry.composite("my.op")(lambda op: None)
    capsule = jax.ffi.pycapsule(ctypes.CDLL(relu_kernels).relu)
    assert cache.compile(NEGATE) == "miss"
    for options in [
        {"cache": False},
        {"dump": "phases"},
        {"registry": registry},
        {"kernels": {"my.op": capsule}},
    ]:
        assert cache.compile(NEGATE, **options) == "off", options
    assert cache.compile(jax.jit(lambda x: jax.pure_callback(np.abs, X, x)).lower(X)) == "off"
    for examine in tenon.inspect, tenon.verify:
        assert cache.watch(examine, RELU, kernels={"my.op": f"{relu_kernels}:relu"}) == "off"
        assert "my.op" in cache.result
    monkeypatch.setenv("TENON_CACHE_SIZE", "0")
    assert cache.compile(NEGATE) == "off"


def test_a_hit_repeats_the_warnings(cache, relu_kernels):
    for expected in "miss", "hit":
        with pytest.warns(RuntimeWarning, match="is not used.*did you mean.*my.op"):
            assert cache.compile(NEGATE, kernels={"my.ob": f"{relu_kernels}:relu"}) == expected


def test_a_damaged_entry_is_replaced(cache):
    cache.compile(binary("subtract"))
    another = cache.entry.read_bytes()
    cache.compile(ADD)
    entry, whole = cache.entry, cache.entry.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (0, 32, 2000)]
    for damaged in b"", whole[:20], whole[:-1], whole + b"\0", another, *flipped:
        entry.write_bytes(damaged)
        assert cache.compile(ADD) == "miss"
        assert entry.read_bytes() == whole


def test_concurrent_writers(cache):
    def run(_):
        return cli("run", "add.mlir", *["--input", "4xf32=1,2,3,4"] * 2).stdout

    with ThreadPoolExecutor(8) as pool:
        processes = pool.map(run, range(4))
        threads = pool.map(lambda _: tenon.compile("add.mlir")(X, X).tolist(), range(4))
        assert len(set(processes)) == 1
        assert list(threads) == [(X + X).tolist()] * 4
    assert len(cache.entries()) == 1
    assert cache.compile("add.mlir") == "hit"


def test_the_least_recently_used_goes(cache, monkeypatch):
    first, second, third = (ADD + " " * n for n in range(3))
    cache.compile(first)
    size = cache.entry.stat().st_size
    abandoned, foreign = Path(f"{cache.entry}.1.2"), cache.path / "notes.tenon"
    for file in abandoned, foreign:
        file.write_bytes(bytes(size))
        os.utime(file, (0, 0))
    monkeypatch.setenv("TENON_CACHE_SIZE", str(2 * size))
    outcomes = [cache.compile(source) for source in (second, first, third, first, third, second)]
    assert outcomes == ["miss", "hit", "miss", "hit", "hit", "miss"]
    assert (abandoned.exists(), foreign.exists(), len(cache.entries())) == (False, True, 3)

    kept = cache.entries().keys()
    monkeypatch.setenv("TENON_CACHE_SIZE", "1K")
    assert cache.compile(NEGATE) == "off"
    assert cache.entries().keys() == kept


def test_small_entries_seldom_cost_a_look_at_the_folder(cache, monkeypatch):
    cache.compile(ADD)
    size, abandoned = cache.entry.stat().st_size, Path(f"{cache.entry}.1.2")
    monkeypatch.setenv("TENON_CACHE_SIZE", str(limit := 48 * size))
    looks = 0
    for n in range(1, 81):
        abandoned.write_bytes(bytes(limit))
        os.utime(abandoned, (0, 0))
        tenon.compile(ADD + " " * n)
        looks += not abandoned.exists()
        abandoned.unlink(missing_ok=True)
        assert sum(entry.stat().st_size for entry in cache.path.iterdir()) <= limit
    assert looks == 20
    assert len(cache.entries()) >= 45


def test_only_the_user_may_write(cache):
    cache.compile(ADD)
    assert (cache.path.stat().st_mode & 0o777, cache.entry.stat().st_mode & 0o777) == (0o700, 0o600)
    cache.entry.chmod(0o666)
    assert cache.twice(ADD) == ("miss", "hit")
    for mode in 0o770, 0o1777:
        cache.path.chmod(mode)
        with pytest.warns(RuntimeWarning, match="cache is not used: another user can write"):
            assert cache.compile(ADD) == "off"


@pytest.mark.filterwarnings("error")
def test_trouble_with_files_fails_nothing(cache, monkeypatch):
    cache.compile(ADD)
    cache.entry.unlink()
    cache.entry.mkdir()
    assert cache.compile(ADD) == "off"
    assert len(cache.entries()) == 1
    for folder in "add.mlir", "add.mlir/cache":
        monkeypatch.setenv("TENON_CACHE_DIR", folder)
        np.testing.assert_array_equal(tenon.compile(ADD)(X, X), X + X)


def test_a_write_that_is_cut_short_leaves_nothing(cache):
    # Only the entry, which holds the op's long name, is larger than files may be.
    Path("long.mlir").write_text(
        composite("%y = stablehlo.negate %x : T", name="my." + "n" * (5 << 20))
    )
    script = """import resource, tenon
resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))
tenon.compile("long.mlir")"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(cache.path.iterdir()) == []


def test_settings(monkeypatch, tmp_path):
    monkeypatch.delenv("TENON_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    cache = Folder(tmp_path / "home/tenon")
    assert cache.twice(ADD) == ("miss", "hit")
    monkeypatch.setenv("TENON_CACHE_SIZE", "lots")
    with pytest.warns(RuntimeWarning, match="TENON_CACHE_SIZE is 'lots'; expected a number"):
        assert cache.compile(ADD) == "off"
