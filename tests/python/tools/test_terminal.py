"""What a person at a terminal meets: help, progress and Ctrl-C. No test depends on a delay."""

import os
import pty
import re
import select
import shlex
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from tests.support.programs import binary

COMMANDS = ["", "run", "compile", "bench", "profile", "inspect", "verify"]
PATIENCE = 120

# Counts to its argument, and from a negative one for ever.
LOOP = """func.func @main(%end: tensor<f32>) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %count = stablehlo.while(%i = %zero) : tensor<f32>
  cond {
    %more = stablehlo.compare NE, %i, %end : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<f32>
    stablehlo.return %next : tensor<f32>
  }
  return %count : tensor<f32>
}"""

# Holds a process up at the first call of a function, until its standard input ends.
STALL = """#include <dlfcn.h>
#include <unistd.h>
int FUNCTION(const char *first, const char *second) {
  static int calls;
  int (*real)(const char *, const char *) = dlsym(RTLD_NEXT, NAME);
  char byte;
  if (__builtin_strstr(first, PART) && !calls++ && write(1, "stalled\\n", 8))
    while (read(0, &byte, 1) != 0) {}
  return real(first, second);
}"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.mlir").write_text(binary("multiply", "2x2xf32"))
    Path("loop.mlir").write_text(LOOP)
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))


def stalling(function, part):
    """An environment that stalls at `function` of a path that contains `part`."""
    Path("stall.c").write_text(STALL)
    names = [f"-DFUNCTION={function}", f'-DNAME="{function}"', f'-DPART="{part}"']
    subprocess.run(["cc", "-shared", "-fPIC", *names, "stall.c", "-o", "stall.so"], check=True)
    return os.environ | {"LD_PRELOAD": os.path.abspath("stall.so")}


@contextmanager
def started(*command, sigint="default", **options):
    options = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options
    command = ["env", f"--{sigint}-signal=INT", *command]
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_the_help_run(command):
    np.save("x.npy", np.ones((2, 2), np.float32))
    np.save("w.npy", np.ones((2, 2), np.float32))
    page = subprocess.check_output(["tenon", *command.split(), "--help"], text=True)
    if not command:
        assert re.findall(r"^  (\w+)  ", page, re.MULTILINE) == COMMANDS[1:]
    examples = re.findall(r"^  (tenon .*)", page.partition("Examples:")[2], re.MULTILINE)
    assert examples and all(line.startswith(f"tenon {command}") for line in examples)
    for line in examples:
        subprocess.run(shlex.split(line), check=True)


COMPILERS = {
    "command": ["tenon", "compile", "model.mlir", "-o", "model.so"],
    "python": [sys.executable, "-c", "import tenon; tenon.compile('model.mlir')"],
}


def read_terminal(terminal, until=None):
    text = ""
    while not (until and re.search(until, text)):
        assert select.select([terminal], [], [], PATIENCE)[0]
        try:
            text += os.read(terminal, 4096).decode()
        except OSError:  # The other end is closed.
            assert not until
            break
    return text


@pytest.mark.parametrize("is_interrupted", [False, True])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_long_compilation_shows_a_line_and_erases_it(compiler, is_interrupted):
    terminal, device = pty.openpty()
    with started(*COMPILERS[compiler], stderr=device, env=stalling("rename", "/tenon-")) as process:
        os.close(device)
        text = read_terminal(terminal, until=r"compiling: link, \d+ s")
        if is_interrupted:
            process.send_signal(signal.SIGINT)
            if compiler == "command":
                process.wait(PATIENCE)
        process.stdin.close()
        text = (text + read_terminal(terminal)).partition("Traceback")[0]
        assert process.wait() == (-signal.SIGINT if is_interrupted else 0)
    os.close(terminal)
    assert min(map(int, re.findall(r"(\d+) s", text))) >= 2
    line = ""
    for written in text.split("\r"):
        line = written + line[len(written) :]
    assert "\n" not in text and line.isspace() and text.endswith("\r")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_progress_goes_to_a_pipe(compiler):
    with started(*COMPILERS[compiler], env=stalling("rename", "/tenon-")) as process:
        assert process.stdout.readline() == "stalled\n"
        time.sleep(2.3)
        assert process.communicate() == ("", "") and process.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("temporary", ["scratch/tenon-", "cache/", "model."])
def test_a_stopped_command_leaves_nothing(temporary, number):
    cache = {"TENON_CACHE_DIR": os.path.abspath("cache"), "TENON_CACHE_SIZE": "10000000"}
    environment = stalling("rename", temporary) | cache
    before = set(Path().rglob("*"))
    with started(*COMPILERS["command"], env=environment) as process:
        assert process.stdout.readline() == "stalled\n"
        assert any(temporary in str(path) for path in set(Path().rglob("*")) - before)
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
    assert not any(temporary in str(path) for path in set(Path().rglob("*")) - before)
    assert not Path("model.so").exists() and not Path("model.h").exists()


def test_an_ignored_signal_stays_ignored():
    environment = stalling("rename", "/tenon-")
    with started(*COMPILERS["command"], env=environment, sigint="ignore") as process:
        assert process.stdout.readline() == "stalled\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "") and process.returncode == 0


PRELUDE = """
import os, signal, threading, time
import numpy as np, pytest, tenon

signal.signal(signal.SIGINT, signal.default_int_handler)
count = tenon.compile("loop.mlir")

def interrupt_once_busy():
    clock = time.pthread_getcpuclockid(threading.get_ident())
    start = time.clock_gettime(clock)
    def wait():
        while time.clock_gettime(clock) < start + 0.2:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=wait).start()

def stop_endless_call():
    with pytest.raises(KeyboardInterrupt):
        interrupt_once_busy()
        count(np.float32(-1))
    assert count(np.float32(5)) == 5
"""


def run_python(script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    subprocess.run(command, check=True, timeout=PATIENCE)


def test_ctrl_c_stops_a_call_again_and_again():
    run_python("""
        stop_endless_call()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        assert count(np.float32(7)) == 7
        # Notebooks do this before each cell.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop_endless_call()
        if os.fork() == 0:
            stop_endless_call()
            os._exit(0)
        assert os.wait()[1] == 0
    """)


def test_ctrl_c_stops_verify():
    run_python("""
        with pytest.raises(KeyboardInterrupt):
            interrupt_once_busy()
            tenon.verify("loop.mlir", np.float32(-1))
    """)


def test_ctrl_c_spares_other_threads_and_a_users_handler():
    run_python("""
        def count_under_fire():
            done = threading.Event()
            def fire():
                while not done.wait(0.001):
                    os.kill(os.getpid(), signal.SIGINT)
            thread = threading.Thread(target=fire, daemon=True)
            thread.start()
            while len(seen) < 20:
                assert count(np.float32(2**24)) == 2**24
                assert tenon.compile("loop.mlir")(np.float32(2)) == 2
            done.set()
            thread.join()

        results, done = [], threading.Event()
        def work():
            while not done.is_set():
                results.append(None)
                results[-1] = count(np.float32(2**24))
        other = threading.Thread(target=work)
        other.start()
        stop_endless_call()
        done.set()
        other.join()
        assert set(map(lambda result: int(result), results)) == {2**24}

        seen = []
        signal.signal(signal.SIGINT, lambda *_: seen.append(1))
        count_under_fire()
    """)


def test_ctrl_c_stops_a_compilation_at_the_next_pass():
    script = """if True:
        import os, pytest, tenon
        with pytest.raises(KeyboardInterrupt):
            tenon.compile("loop.mlir", dump="phases")
        assert "1-specialize.mlir" in os.listdir("phases") and len(os.listdir("phases")) < 4
        assert tenon.compile("model.mlir").kernel_count is not None
    """
    with started(sys.executable, "-c", script, env=stalling("mkdir", "phases")) as process:
        assert process.stdout.readline() == "stalled\n"
        process.send_signal(signal.SIGINT)
        status = Path(f"/proc/{process.pid}/status")
        while not re.search(r"State:\sS.*ShdPnd:\s0+\n", status.read_text(), re.DOTALL):
            time.sleep(0.01)
        assert process.communicate() == ("", "") and process.returncode == 0


def test_compiling_leaves_the_other_signals_alone():
    run_python("""
        caught = [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
        mask = int(caught[0].split()[1], 16)
        assert [n for n in range(1, 32) if mask >> (n - 1) & 1] == [signal.SIGINT]
    """)
