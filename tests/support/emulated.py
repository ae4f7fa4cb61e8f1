"""Runs compiled libraries on other processors, under QEMU."""

import io
import math
import subprocess
from pathlib import Path

import ml_dtypes  # noqa: F401 - gives NumPy the names below
import numpy as np

# In the order of `tenon_element`.
DTYPES = """bool int2 int4 int8 int16 int32 int64 uint2 uint4 uint8 uint16 uint32 uint64
float4_e2m1fn float6_e2m3fn float6_e3m2fn float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz
float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu bfloat16 float16 float32 float64
complex64 complex128""".split()


class Refused(Exception):
    """The library reported an error, as opposed to trapping."""


class Emulator:
    def __init__(self, architecture, folder):
        self.architecture, self.driver = architecture, folder / f"emulated-{architecture}"
        source = Path(__file__).with_suffix(".c")
        self.build(source, f"-I{source.parents[2] / 'include'}", "-lm", "-o", self.driver)

    def build(self, *arguments):
        target = f"--target={self.architecture}-linux-gnu"
        subprocess.run(["clang-22", target, "-fuse-ld=lld", *arguments], check=True)

    def run(self, *command, cpu="max", input=b""):
        """Libraries are looked for in the working folder too."""
        qemu = [
            f"qemu-{self.architecture}",
            "-cpu",
            cpu,
            "-E",
            "LD_LIBRARY_PATH=.",
        ]
        if self.architecture == "aarch64":
            qemu += ["-L", "/usr/aarch64-linux-gnu"]
        done = subprocess.run([*qemu, *command], input=input, capture_output=True)
        if done.returncode == 1:
            raise Refused(done.stderr.decode())
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def call(self, library, *arguments, cpu="max", threads=2, round_upward=False):
        data = b"".join(np.array(x.shape, np.int64).tobytes() + x.tobytes() for x in arguments)
        options = [str(threads), *["upward"] * round_upward]
        output = io.BytesIO(self.run(self.driver, library, *options, cpu=cpu, input=data))
        results = []
        while head := output.read(16):
            element, rank = np.frombuffer(head, np.int64)
            dtype, shape = np.dtype(DTYPES[element]), np.frombuffer(output.read(8 * rank), np.int64)
            elements = output.read(dtype.itemsize * math.prod(shape))
            results.append(np.frombuffer(elements, dtype).reshape(shape))
        return results
