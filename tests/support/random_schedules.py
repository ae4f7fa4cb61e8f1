"""Random schedules, sensible or not, from the ops that a rules file may use without trust."""

import random
import re
import warnings
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import tenon
from tests.support.cases import listed
from tests.support.rules_files import HANDLE, write


def convolve(x, w):
    return lax.conv_general_dilated(
        x, w, (2, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"), rhs_dilation=(1, 2)
    )


def pool(x):
    return lax.reduce_window(x - 4, -np.inf, lax.max, (1, 2, 3, 1), (1, 2, 1, 1), "SAME")


PROGRAMS = [
    (lambda x, w: abs(x @ w), [(7, 11), (11, 9)]),
    (lambda x, w: (x @ w) @ w.T + x, [(8, 4), (4, 8)]),
    (lambda x, w: jnp.einsum("bij,bkj->bki", x, w), [(2, 5, 6), (2, 3, 6)]),
    (lambda x, w: x @ w, [(1, 9), (9,)]),
    (lambda x, y: (x.T * y[None]).sum(1), [(5, 7), (5,)]),
    (lambda x: ((x - 4).max(0), x.sum()), [(6, 9)]),
    (lambda x: x[::-1] + lax.broadcasted_iota(x.dtype, x.shape, 1), [(5, 6)]),
    (lambda x: x[::-1] * x, [(13,)]),
    (lambda x: jnp.argmax(x, 1), [(5, 9)]),
    (lambda x, i: x[i.astype(int)] + 1, [(4, 5), (6,)]),
    (lambda x, y: jnp.pad(x, ((1, 2), (0, 1)))[1:, ::2] * y, [(5, 6), ()]),
    (convolve, [(2, 5, 6, 2), (3, 2, 2, 3)]),
    (lambda x, w: lax.conv(x, w, (1,), "VALID"), [(1, 2, 9), (3, 2, 3)]),
    (pool, [(1, 5, 4, 3)]),
]
CONVERTED = """dot_general convolution reduce_window reduce abs add subtract multiply transpose iota
reverse broadcast_in_dim gather pad""".split()
PATTERNS = """canonicalization linalg.erase_unnecessary_inputs
linalg.tiling_canonicalization scf.for_loop_canonicalization tensor.fold_tensor_empty
tensor.merge_consecutive_insert_extract_slice vector.cast_away_vector_leading_one_dim
vector.lower_contraction vector.lower_masked_transfers vector.lower_outerproduct
vector.reduction_to_contract vector.transfer_permutation_patterns""".split()


LOOPS = {"matmul": 3, "batch_matmul": 4, "conv_2d": 7, "conv_1d": 5, "pooling": 6}


def count_loops(line):
    """Of the linalg op that a line of IR starts."""
    if kinds := re.findall('"parallel"|"reduction"', line):
        return len(kinds)
    known = [count for name, count in LOOPS.items() if f"linalg.{name}" in line]
    return known[0] if known else max(1, line.rpartition("tensor<")[2].count("x"))


def pick(what, name, position, count):
    """Makes `name` one of the `count` ops of a kind, or none."""
    found = f"transform.structured.match {what} in %root : {HANDLE}"
    if count <= 1:
        return [f"{name} = {found}"]
    return [
        f"{name}s = {found}",
        f"{name}_:{count} = transform.split_handle {name}s : (!op) -> ({', '.join(['!op'] * count)})",
        f"{name} = transform.merge_handles {name}_#{position} : !op",
    ]


def random_step(rng, program):
    """The lines of a step on one of the ops of `program`, which is IR."""
    ops = re.findall(r"= linalg\.(?!index|pack|unpack).*", program)
    position = rng.choices(range(len(ops)), [count_loops(op) for op in ops])[0] if ops else 0
    count = count_loops(ops[position]) if ops and rng.random() < 0.9 else rng.randint(1, 3)
    loops, tasks = program.count("scf.for "), program.count("scf.forall ")
    sizes = [rng.choice([0, 0, 1, 2, 3, 4, 5, 16]) for _ in range(count)]
    lanes = [rng.choice([1, 2, 4, 5, 8, 11, 16]) for _ in range(count)]
    last = [0] * (count - 1) + [rng.randint(1, 5)]
    order = rng.sample(range(count), count)
    made = int(np.count_nonzero(sizes))

    def on(name, arguments="", results=1, operands="%op"):
        types = ", ".join(["!op"] * results)
        given = ", ".join(["!op"] * len(operands.split("%")[1:]))
        return f"transform.structured.{name} {operands} {arguments} : ({given}) -> {f'({types})' if results > 1 else types}"

    zeros = ", ".join(["0.0 : f32"] * (ops[position].count("%") if ops else 2))
    parallel = sorted(rng.sample(range(count), rng.randint(1, count)))
    patterns = " ".join(f"transform.apply_patterns.{name}" for name in rng.sample(PATTERNS, 3))
    step = rng.choice(
        [
            on("tile_using_for", f"tile_sizes {sizes}", 1 + made),
            on("tile_using_for", f"tile_sizes {sizes} interchange = {order}", 1 + made),
            on("tile_using_forall", f"tile_sizes {sizes}", 2),
            on("tile_using_forall", f"num_threads {sizes}", 2),
            on("fuse", f"tile_sizes {sizes} {rng.choice(['', '{apply_cleanup}'])}", 1 + made),
            on("fuse", f"tile_sizes {sizes} {{use_forall}}", 2),
            *[on("fuse_into_containing_op", "", 2, "%op into %tasks")] * (5 if tasks else 0),
            *[on("tile_reduction_using_for", f"by tile_sizes = {rng.choice([last, sizes])}", 4)]
            * 3,
            *[on("tile_reduction_using_forall", f"by num_threads = {last} tile_sizes = []", 4)] * 3,
            on("generalize"),
            on("interchange", f"iterator_interchange = {order}"),
            on("decompose"),
            on("convert_conv2d_to_img2col", "", 2),
            on("pack", f"packed_sizes = {sizes}"),
            on("pad", f"{{padding_values = [{zeros}], padding_dimensions = {parallel}}}", 3),
            on(
                "pad",
                f"pad_to_multiple_of {lanes[: len(parallel)]} "
                f"{{padding_values = [{zeros}], padding_dimensions = {parallel}}}",
                3,
            ),
            on(
                "vectorize_children_and_apply_patterns",
                rng.choice(["", "{vectorize_padding}"]),
                1,
                "%f",
            ),
            "transform.structured.vectorize %op : !op",
            f"transform.structured.vectorize %op vector_sizes {lanes} : !op",
            f"transform.structured.vectorize %op vector_sizes {[rng.choice([11, 16])] * count} "
            "{create_named_contraction} : !op",
            f"transform.loop.unroll %loop {{factor = {rng.randint(1, 4)}}} : !op",
            '%typed = transform.cast %loop : !op to !transform.op<"scf.for"> '
            f"transform.loop.peel %typed {rng.choice(['', '{peel_front = true}'])} "
            ': (!transform.op<"scf.for">) -> (!op, !op)',
            "transform.loop.hoist_loop_invariant_subsets %loop : !op",
            "transform.apply_licm to %loop : !op",
            f"transform.apply_{rng.choice(['cse', 'dce'])} to %f : !op",
            f"transform.apply_patterns to %f {{ {patterns} }} : !op",
            f"transform.apply_patterns to %f {{ {patterns} }} {{apply_cse}} : !op",
        ]
    )
    return [
        "transform.sequence %program : !op failures(propagate) { ^step(%root: !op):",
        f'%f = transform.structured.match ops{{["func.func"]}} in %root : {HANDLE}',
        *pick("interface{LinalgOp}", "%op", position, len(ops)),
        *pick('ops{["scf.for"]}', "%loop", rng.randrange(loops or 1), loops),
        *pick('ops{["scf.forall"]}', "%tasks", rng.randrange(tasks or 1), tasks),
        step,
        "}",
    ]


def try_schedules(seed, attempts):
    """Adds random steps to a schedule, and returns those that changed the program."""
    rng = random.Random(seed)
    function, shapes = PROGRAMS[seed % len(PROGRAMS)]
    numbers = np.random.default_rng(seed)
    arguments = [numbers.integers(-3, 4, shape).astype(np.float32) for shape in shapes]
    lowered = jax.jit(function).lower(*arguments)
    expected = listed(jax.jit(function)(*arguments))
    names = ", ".join(f'"stablehlo.{name}"' for name in CONVERTED)
    lines = [
        f"%all = transform.structured.match ops{{[{names}]}} in %program : {HANDLE}",
        "transform.foreach %all : !op { ^each(%one: !op):",
        "transform.sequence %one : !op failures(suppress) { ^try(%it: !op):",
        f"transform.tenon.to_linalg %it : {HANDLE} }} }}",
    ]

    def compile_with(*step):
        with warnings.catch_warnings(action="ignore"):
            f = tenon.compile(lowered, rules=[write(*lines, *step)], threads=2, dump="dump")
        return f, re.sub(
            r" ?(#loc.*|loc\(.*)", "", next(Path("dump").glob("*-rules.mlir")).read_text()
        )

    kept, (_, program) = [], compile_with()
    for _ in range(attempts):
        step = random_step(rng, program)
        try:
            compiled, after = compile_with(*step)
        except tenon.Error as error:
            assert "internal error" not in str(error)
            continue
        # Zeros are the wrong padding for a maximum, which is the script's own mistake.
        if "padding_values" in step[-2] and "max" in lowered.as_text():
            compiled(*arguments)
            continue
        for result, wanted in zip(listed(compiled(*arguments)), expected, strict=True):
            np.testing.assert_array_equal(result, wanted, err_msg=step[-2])
        if after.strip() != program.strip():
            lines, program = lines + step, after
            kept.append(step[-2])
    return kept
