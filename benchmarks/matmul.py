"""Time a square f32 matrix product against this machine's FMA peak."""

import argparse
import statistics
import subprocess
import timeit

import numpy as np

import tenon


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("limits", help="the program built from limits.c")
    parser.add_argument("--size", type=int, default=1024)
    args = parser.parse_args()

    matrix = f"tensor<{args.size}x{args.size}xf32>"
    product = tenon.compile(f"""
        func.func @main(%a: {matrix}, %b: {matrix}) -> {matrix} {{
          %c = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0]
              : ({matrix}, {matrix}) -> {matrix}
          return %c : {matrix}
        }}""")
    a, b = np.random.default_rng(0).standard_normal((2, args.size, args.size), np.float32)
    np.testing.assert_allclose(product(a, b), a.astype(np.float64) @ b, atol=1e-6 * args.size)

    limits = subprocess.check_output([args.limits], text=True).strip()
    seconds = statistics.median(timeit.repeat(lambda: product(a, b), number=1, repeat=100))
    rate = 2e-9 * args.size**3 / seconds
    print(f"machine: {limits}")
    print(
        f"product of {matrix}: {seconds * 1e3:.2f} ms, {rate:.0f} GFLOP/s, "
        f"{rate / float(limits.split()[0]):.0%} of the peak"
    )


if __name__ == "__main__":
    main()
