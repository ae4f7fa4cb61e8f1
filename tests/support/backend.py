import os
import subprocess
import sys
import textwrap

import jax
import numpy as np


def agree(function, *arguments, tolerance=0.0):
    """Checks that Tenon gives what XLA does, and returns that."""
    found = jax.jit(function)(*arguments)
    with jax.default_device(jax.devices("cpu")[0]):
        expected = jax.jit(function)(*arguments)
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert (ours.device.device_kind, theirs.device.device_kind) == ("tenon", "cpu")
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        ours, theirs = (np.asarray(array).astype(np.complex128) for array in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
    return found


def aligned(values, offset=0):
    """A copy that starts `offset` bytes after a multiple of 64."""
    values = np.asarray(values)
    block = np.empty(values.nbytes + 64, np.uint8)
    start = (offset - block.ctypes.data) % 64
    array = block[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


def run_script(text, **environment):
    """What the script prints. A variable that is None is not set."""
    environment = {
        name: str(value) for name, value in (os.environ | environment).items() if value is not None
    }
    # A background job ignores SIGINT, and so would the script.
    command = ["env", "--default-signal=INT", sys.executable, "-c", textwrap.dedent(text)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout
