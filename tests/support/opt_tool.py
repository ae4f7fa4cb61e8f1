"""Runs tenon-opt."""

import subprocess


def opt(*arguments, source=None):
    """The output, as bytes. `source` goes to the standard input."""
    done = subprocess.run(["tenon-opt", *arguments], input=source, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[:4000]
    return done.stdout


def assert_round_trips(source):
    """The generic form shows every property, so it is the measure of the three forms."""
    generic = "--mlir-print-op-generic"
    expected = opt(generic, source=source)
    for form in [generic], [], ["--emit-bytecode"]:
        found = opt(generic, source=opt(*form, source=source))
        assert found.splitlines() == expected.splitlines(), form
    return expected.decode()
