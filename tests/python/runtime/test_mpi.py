"""Programs for several devices under mpirun, from the command line, Python and C."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tenon
from tests.support.c_programs import link
from tests.support.mpirun import fail, succeed
from tests.support.paths import ROOT

LIBRARIES = ROOT / "build/lib"
NAMES = ["train", "stencil"]
both_counts = pytest.mark.parametrize("count", [2, 4])


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """The examples' models, libraries and inputs, and the results of JAX's own devices."""
    folder = tmp_path_factory.mktemp("sharded")
    script = ROOT / "examples/sharded/export.py"
    subprocess.run([sys.executable, "-B", script, "2", "4"], cwd=folder, check=True)
    for model in folder.glob("*.jax"):
        tenon.build(model, model.with_suffix(".so"))
    return folder


@pytest.fixture(autouse=True)
def folder(exports, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(exports, tmp_path / "job"))


def load(file):
    return list(np.load(file).values())


def check(results, name, count):
    for result, expected in zip(results, load(f"{name}{count}-jax.npz"), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6, strict=True)


def python(script, joins=True):
    Path("job.py").write_text(
        "import os, sys, threading, time\nimport numpy as np\nimport tenon\n"
        "rank = int(os.environ.get('OMPI_COMM_WORLD_RANK', 0))\n"
        + "assert tenon.join_ranks() == rank\n" * joins
        + script
    )
    return sys.executable, "job.py"


@both_counts
@pytest.mark.parametrize("name", NAMES)
def test_the_command_line(name, count):
    run = ["tenon", "run", "--input", f"{name}.npz"]
    subprocess.run([*run, f"{name}{count}.so", "-o", "threads.npz"], check=True)
    check(load("threads.npz"), name, count)
    first, others = ([*run, f"{name}{count}.jax", "-o", f"{who}.npz"] for who in ("first", "other"))
    assert succeed(1, *first, ":", "-n", count - 1, *others) == ""
    assert not Path("other.npz").exists()
    for ranks, threads in zip(load("first.npz"), load("threads.npz"), strict=True):
        np.testing.assert_array_equal(ranks, threads, strict=True)


@both_counts
def test_python(count):
    job = python(f"""
for name in {NAMES} * 2:
    results = tenon.load(name + "{count}.so")(*np.load(name + ".npz").values())
    np.savez(f"{{name}}-{{rank}}.npz", *(results if name == "train" else [results]))
print("libmpi" in open("/proc/self/maps").read(), end="")
""")
    assert subprocess.check_output(job, text=True) == "False"
    for name in NAMES:
        check(load(f"{name}-0.npz"), name, count)
        os.remove(f"{name}-0.npz")
    assert succeed(count, *job) == "True" * count
    for name in NAMES:
        for rank in range(count):
            check(load(f"{name}-{rank}.npz"), name, count)


@both_counts
@pytest.mark.parametrize("name", NAMES)
def test_c(name, count):
    inputs, expected = load(f"{name}.npz"), load(f"{name}{count}-jax.npz")
    Path("in").write_bytes(b"".join(array.tobytes() for array in inputs))
    starts = np.cumsum([0] + [array.nbytes for array in inputs + expected])
    given, total = starts[len(inputs)], starts[-1]
    pointers = ", ".join(f"(void *)(data + {start})" for start in starts[:-1])
    body = f"""
        char *data = malloc({total}), name[32];
        CHECK(fread(data, {given}, 1, fopen("in", "r")));
        CHECK(!getenv("OMPI_COMM_WORLD_RANK") || !tenon_mpi_join(&context));
        PREPARE({name}{count}_prepare(&context, &context.workspace_bytes));
        CHECK(!{name}{count}_call(&context, {pointers}));
        sprintf(name, "out%d", context.transport ? context.transport->rank : -1);
        CHECK(fwrite(data + {given}, {total - given}, 1, fopen(name, "w")));"""
    mpi = [f"-I{ROOT}/include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-ltenon_mpi"]
    link(body, [f"{name}{count}.h", "tenon/mpi.h"], [f"./{name}{count}.so", *mpi])
    subprocess.run("./main", check=True)
    succeed(count, "./main")
    for rank in range(-1, count):
        pieces = np.split(np.fromfile(f"out{rank}", np.uint8), starts[len(inputs) + 1 : -1] - given)
        check([p.view(e.dtype).reshape(e.shape) for p, e in zip(pieces, expected)], name, count)
    assert f"the program is for {count} devices" in fail(3, "./main")


def test_nothing_else_links_mpi():
    for file in tenon._native.__file__, shutil.which("tenon"), "./train2.so":
        assert "libmpi" not in subprocess.check_output(["ldd", file], text=True)


def test_a_tenon_without_its_mpi_library_says_so():
    os.mkdir("lib")
    shutil.copy(LIBRARIES / "libTenon.so", "lib")
    output = fail(2, "env", "LD_LIBRARY_PATH=lib", "tenon", "run", "stencil2.so")
    assert "error: running under mpirun needs Open MPI" in output


def test_bench_reports_once():
    output = succeed(2, "tenon", "bench", "train2.so", "--input", "train.npz", "-o", "out.npz")
    assert output.count("first call") == output.count("median of") == 1
    check(load("out.npz"), "train", 2)


@pytest.mark.parametrize(("model", "ranks"), [("stencil2.so", 3), ("stencil4.jax", 2)])
def test_a_wrong_rank_count_is_refused(model, ranks):
    output = fail(ranks, "tenon", "run", model, "--input", "stencil.npz")
    assert f"for {model[7]} devices, and needs a rank for each, but the job has {ranks}" in output


ONE_DEVICE = "func.func @main(%x: tensor<i32>) -> tensor<i32> { return %x : tensor<i32> }"


def test_a_program_for_one_device():
    Path("one.mlir").write_text(ONE_DEVICE)
    assert "is for 1 device," in fail(2, "tenon", "run", "one.mlir", "--input", "i32=1")
    job = python(
        """
assert tenon.compile("one.mlir")(np.int32(rank)) == rank
assert "libmpi" not in open("/proc/self/maps").read()
tenon.join_ranks()
assert tenon.compile("one.mlir")(np.int32(rank)) == rank
""",
        joins=False,
    )
    succeed(2, *job)


def test_one_rank_lacks_an_input():
    run = ["tenon", "run", "stencil2.so", "-o", "out.npz", "--input"]
    output = fail(1, *run, "stencil.npz", ":", "-n", 1, *run, "missing.npz")
    assert "error: rank 1: " in output and "missing.npz" in output
    assert not Path("out.npz").exists()


def test_the_ranks_run_different_programs():
    stencil, train = (["tenon", "run", f"{n}2.so", "--input", f"{n}.npz"] for n in sorted(NAMES))
    assert "are calling different programs" in fail(1, *stencil, ":", "-n", 1, *train)


STENCIL = """
diffuse, (plate,) = tenon.load("stencil2.so"), np.load("stencil.npz").values()
"""


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("raise ValueError('no data')", "ValueError: no data"),
        ("sys.exit(0)", "rank 1 has ended while rank 0 waits for it"),
        ("os._exit(0)", "exiting improperly"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
    ],
)
def test_a_rank_ends_between_calls(ending, message):
    job = python(f"{STENCIL}diffuse(plate)\nif rank == 1: {ending}\ndiffuse(plate)")
    assert message in fail(2, *job)


def test_a_rank_ends_before_any_joins():
    # Rank 0 starts once mpirun has reaped rank 1, and found nothing wrong.
    script = """
        if [ $OMPI_COMM_WORLD_RANK = 1 ]; then echo $$ > pid; exit 0; fi
        while [ ! -s pid ] || [ -e /proc/$(cat pid) ]; do sleep 0.1; done; sleep 0.2
        exec tenon run stencil2.so --input stencil.npz"""
    assert "error: rank 1 has ended without joining the others" in fail(2, "sh", "-c", script)


def test_a_late_rank_is_waited_for():
    script = """
        if [ $OMPI_COMM_WORLD_RANK = 1 ]; then exec > log 2>&1 < /dev/null; sleep 2; fi
        exec tenon run stencil2.so --input stencil.npz -o out.npz"""
    succeed(2, "sh", "-c", script)
    check(load("out.npz"), "stencil", 2)


def test_a_caught_error_does_not_put_the_ranks_out_of_step():
    job = python(f"""{STENCIL}
if rank == 1:
    try:
        diffuse(plate[1:])
    except tenon.Error:
        pass
diffuse(plate)
""")
    assert "rank 1 failed: its call raised an exception" in fail(2, *job)


# Each device doubles the sum of all, as often as its element of the argument says.
DOUBLING = """module attributes {mhlo.num_replicas = 2 : i32} {
func.func @main(%n: tensor<i64>) -> tensor<i64> {
  %zero = stablehlo.constant dense<0> : tensor<i64>
  %one = stablehlo.constant dense<1> : tensor<i64>
  %ok = stablehlo.compare GE, %n, %zero : (tensor<i64>, tensor<i64>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%ok, %n) {error_message = "{0} is negative", has_side_effect = true} : (tensor<i1>, tensor<i64>) -> ()
  %r:2 = stablehlo.while(%i = %zero, %x = %one) : tensor<i64>, tensor<i64>
  cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i64>, tensor<i64>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %sum = "stablehlo.all_reduce"(%x) ({
    ^bb0(%a: tensor<i64>, %b: tensor<i64>):
      %c = stablehlo.add %a, %b : tensor<i64>
      stablehlo.return %c : tensor<i64>
    }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<i64>) -> tensor<i64>
    %next = stablehlo.add %i, %one : tensor<i64>
    stablehlo.return %next, %sum : tensor<i64>, tensor<i64>
  }
  return %r#1 : tensor<i64>
}}"""


@pytest.fixture
def doubling():
    tenon.build(DOUBLING, "doubling.so")
    return "tenon", "run", "doubling.so", "--input"


def test_only_the_first_rank_prints(doubling):
    assert succeed(2, *doubling, "2xi64=3") == "2xi64=8,8\n"


def test_a_check_fails_on_one_rank(doubling):
    assert "rank 1" in (output := fail(2, *doubling, "2xi64=3,-4")) and "-4 is negative" in output


def test_the_ranks_take_different_paths(doubling):
    assert "which is waiting in turn" in fail(2, *doubling, "2xi64=3,4")


def test_ranks_that_have_not_joined_keep_to_themselves(doubling):
    script = """
double = tenon.load("doubling.so")
for _ in range(1 + rank):
    assert double(np.int64([rank + 1] * 2)).tolist() == [2 << rank] * 2
assert "libmpi" not in open("/proc/self/maps").read()
"""
    succeed(2, *python(script, joins=False))


def test_ranks_with_different_arguments_are_refused():
    job = python("""
step, arguments = tenon.load("train2.so"), list(np.load("train.npz").values())
step(*arguments)
arguments[2].flat[-1] += rank
step(*arguments)
""")
    assert "pass different values as argument 2" in fail(2, *job)


def test_ranks_with_code_for_different_processors_are_refused():
    tenon.build("stencil2.jax", "old.so", cpu="x86-64")
    run = ["tenon", "run", "--input", "stencil.npz", "-o", "out.npz"]
    output = fail(1, *run, "stencil2.so", ":", "-n", 1, *run, "old.so")
    assert "for different CPUs" in output and "x86-64" in output


def test_a_rank_that_joins_alone_gives_up(monkeypatch):
    script = """
import ctypes
mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
mpi.MPI_Init(None, None)
if rank == 0:
    tenon.join_ranks()
mpi.MPI_Finalize()
"""
    monkeypatch.setenv("TENON_JOIN_TIMEOUT", "2")
    assert "not every rank has joined in 2 s" in fail(2, *python(script, joins=False))
    monkeypatch.setenv("TENON_JOIN_TIMEOUT", "soon")
    assert "must be a whole number of seconds" in fail(2, *python(""))


def test_a_second_call_is_refused_and_ctrl_c_stops_all(doubling):
    job = python("""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
double = tenon.load("doubling.so")
double(np.int64([1, 1]))

def disturb():
    time.sleep(0.5)
    try:
        double(np.int64([1, 1]))
    except tenon.Error as error:
        print(error)
    os.kill(os.getpid(), 2)

if rank == 1:
    threading.Thread(target=disturb).start()
try:
    double(np.int64([2**62, 2**62]))
except (KeyboardInterrupt, tenon.Error) as error:
    print(repr(error))
""")
    output = succeed(2, *job)
    assert "already in a call" in output and "KeyboardInterrupt()" in output
    assert "rank 1 failed: the call was cancelled" in output
