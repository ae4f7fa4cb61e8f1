"""What becomes of loops: each rewrite is asserted, and gives the values of unoptimised code."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support import c_programs


def numbers(*shape, high=8, dtype=np.float32):
    """Small integers, whose sums are exact in any order."""
    return np.random.default_rng(sum(shape)).integers(0, high, shape).astype(dtype)


class Checked:
    """A program that has run on one thread and on two, with the results of -O0."""

    def __init__(self, folder, function, *arguments, **jit_options):
        lowered = jax.jit(function, keep_unused=True, **jit_options).lower(*arguments)
        expected = tenon.compile(lowered, optimize=False)(*map(np.copy, arguments))
        self.compiled = tenon.compile(lowered, dump=folder, threads=2)
        for compiled in (self.compiled, tenon.compile(lowered, threads=1)):
            jax.tree.map(
                np.testing.assert_array_equal, compiled(*map(np.copy, arguments)), expected
            )
        self.simplified = next(folder.glob("*-simplify.mlir")).read_text()
        self.fused = next(folder.glob("*-fuse.mlir")).read_text()
        self.plan = next(folder.glob("*-plan.mlir")).read_text().split("func.func")[-1]
        self.uses_threads_for_trips = "@tenon.trips" in next(folder.glob("*-emit.mlir")).read_text()

    @property
    def loops(self):
        """The text of the outermost loops, after simplification."""
        return "".join(re.findall(r"stablehlo.while.*?\n    }(?! do)", self.simplified, re.S))

    @property
    def steps(self):
        """The same, after planning."""
        return "".join(re.findall(r"scf.while.*?\n    }(?! do)", self.plan, re.S))


@pytest.fixture
def check(tmp_path):
    return lambda *arguments, **options: Checked(tmp_path, *arguments, **options)


def test_a_branch_that_passes_a_carry_on_copies_nothing(check):
    def run(x, due):
        return lax.scan(lambda x, p: (lax.cond(p, lambda: x / 2 + 1, lambda: x), x[0]), x, due)

    steps = check(run, numbers(300), numbers(20) > 5).steps
    assert "tenon.copy" not in steps and "tenon.in_place" in steps


def test_donated_elementwise_updates_are_in_place(check):
    def step(p, m, g):
        return p - (m + g) / 2, m + g, m * 2

    program = check(
        step, numbers(1000), numbers(1000) + 1, numbers(1000) * 2, donate_argnums=(0, 1)
    )
    assert program.compiled.workspace_bytes == 0


def test_an_update_that_reads_its_neighbours_is_not_in_place(check):
    assert "tenon.in_place" not in check(lambda x: x + x[::-1], numbers(999), donate_argnums=0).plan


@pytest.mark.parametrize(("rows", "is_in_place"), [(1, True), (2, False)])
def test_an_update_reads_other_rows_where_they_lie(check, rows, is_in_place):
    def step(i, x):
        above, own = (lax.dynamic_slice(x, (at, 0), (rows, 90)) for at in (i - 1, i))
        return lax.dynamic_update_slice(x, (above + 2 * own) % 16, (i, 0))

    steps = check(lambda x: lax.fori_loop(1, 25, step, x), numbers(20, 90)).steps
    assert (steps.count("tenon.run") == 1) == is_in_place and "tenon.copy" not in steps


def test_an_update_that_shifts_its_row_stores_that_first(check):
    def run(x):
        return lax.fori_loop(0, 20, lambda i, x: x.at[i].set(x[i] + x[i][::-1]), x)

    assert check(run, numbers(20, 90)).steps.count("tenon.run") > 1


def test_a_batched_loop_does_not_select_its_whole_log(check):
    def fill(x, steps):
        def body(state):
            i, x, log = state
            return i + 1, x + 1, lax.dynamic_update_slice(log.at[i - 3].add(x), x[None], (2 * i,))

        return lax.while_loop(lambda s: s[0] < steps, body, (0, x, jnp.zeros(50)))[2]

    program = check(jax.vmap(fill), numbers(4), np.int32([60, 30, 0, 49]))
    assert not re.search(r"select.*4x50", program.simplified)


def test_a_batched_branch_does_not_select_its_whole_buffer(check):
    def write(p, x, i):
        return lax.cond(p, lambda: x.at[i].set(9).at[3].set(1), lambda: x.at[i + 1].mul(2))

    program = check(jax.vmap(write), numbers(5) > 3, numbers(5, 40), np.int32([0, 39, 3, -1, 70]))
    assert not re.search(r"select.*5x40xf32", program.simplified)


def test_a_batched_branch_selects_short_rows(check):
    def write(p, x, i):
        return lax.cond(p, lambda: x.at[i].add(9), lambda: x)

    program = check(jax.vmap(write), numbers(50) > 3, numbers(50, 2), numbers(50, dtype=np.int32))
    assert re.search(r"select.*50x2xf32", program.simplified)


@pytest.mark.parametrize("reverse", [False, True])
def test_only_the_recurrence_stays_in_a_scan(check, reverse):
    def run(xs):
        def step(total, x):
            return total + jnp.floor(9 * jnp.sin(x)), (jnp.log(total * total + 1), total, total)

        return lax.scan(step, 1.0, xs, reverse=reverse)

    loops = check(run, numbers(100)).loops
    assert "stablehlo.sine" not in loops and "stablehlo.log" not in loops
    assert loops.count("dynamic_update_slice") == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.argmax(0),
        lambda x: jnp.sort(x)[::-1].cumsum(1),
        lambda x: x @ x.T + np.float32([[1, 2], [3, 4], [5, 6]]).sum(1) @ (x @ x.T),
        lambda x: x[x[0, :2].astype(int) - 4, 1:],
        lambda x: lax.dynamic_slice(jnp.pad(x, 1), (1, x[0, 0].astype(int)), (2, 3)),
    ],
)
def test_a_map_over_small_rows_needs_no_loop(check, function):
    assert not check(lambda x: lax.map(function, x), numbers(37, 3, 5)).loops


def test_a_loop_over_columns_needs_no_loop(check):
    def run(x, out):
        return lax.fori_loop(2, 30, lambda i, out: out.at[1:, 31 - i].set(x[:, i] * i), out)

    assert not check(run, numbers(4, 40), numbers(5, 33)).loops


@pytest.mark.parametrize("reverse", [False, True])
def test_a_split_scan_still_bounds_its_memory(check, reverse):
    def run(xs):
        def step(total, x):
            table = jnp.maximum(x[:, None] - x, 0)
            return total + (table @ table).max(), (total + table @ table).min()

        return lax.scan(step, 0.0, xs, reverse=reverse)

    program = check(run, numbers(10007, 12))
    assert program.compiled.workspace_bytes < 13 << 20


def test_many_hoisted_values_share_the_bound(check):
    def run(xs):
        def step(totals, x):
            return [t + jnp.floor(9 * jnp.sin(x + k)) for k, t in enumerate(totals)], None

        return lax.scan(step, [xs[0]] * 16, xs)[0]

    assert 0 < check(run, numbers(200_000, 3)).compiled.workspace_bytes < 20 << 20


def test_hoisted_work_stays_out_of_a_long_scan(check):
    def run(xs):
        return lax.scan(lambda t, x: (t / 2 + jnp.floor(9 * jnp.sin(x)), None), 0.0, xs)[0]

    assert re.search(r"tenon.launch.*-> tensor<250000xf32>", check(run, numbers(10**6)).fused)


def test_a_scan_stacks_an_invariant_that_its_recurrence_reads(check):
    def run(w, xs):
        return lax.scan(
            lambda h, x: ((h * w[::-1] + jnp.floor(9 * jnp.sin(x))) % 7, w[::-1]), w, xs
        )

    assert "tensor<20x100xf32>" not in check(run, numbers(100), numbers(20)).loops


def test_a_stacked_output_is_not_filled_first(check):
    program = check(lambda xs: lax.scan(lambda m, x: (m + x, m), xs[0], xs)[1], numbers(20, 40))
    assert not re.search(r"tenon.run @\S+ writes", program.plan)


def test_a_partly_written_buffer_keeps_the_rest(check):
    def run(x):
        return lax.fori_loop(
            0, 19, lambda i, s: (s[0] + x, s[1].at[i].set(s[0])), (x, jnp.ones((20, 40)))
        )

    assert re.search(r"tenon.run @\S+ writes", check(run, numbers(40)).plan)


def collatz(n):
    def step(s):
        return jnp.where(s[0] % 2, 3 * s[0] + 1, s[0] // 2), s[1] + 1

    return lax.while_loop(lambda s: s[0] > 1, step, (n, 0))[1]


def test_a_map_of_loops_runs_on_threads(check):
    program = check(lambda n: lax.map(collatz, n), numbers(301, high=999, dtype=np.int32))
    assert program.uses_threads_for_trips


def test_lanes_that_finish_early_run_in_blocks(check):
    program = check(jax.vmap(collatz), numbers(3001, high=999, dtype=np.int32))
    assert program.uses_threads_for_trips


def test_lanes_that_go_on_changing_stay_together(check):
    def run(n):
        return lax.while_loop(lambda n: (n > 1).any(), lambda n: (n * 5 + 3) // 7 - 1, n)

    assert not check(run, numbers(9001, high=999, dtype=np.int32)).uses_threads_for_trips


def test_a_batched_recurrence_runs_in_blocks_of_rows(check):
    def run(w, xs):
        return lax.scan(lambda h, x: ((h @ w + x) % 7, h), xs[0], xs)

    assert check(run, numbers(20, 20), numbers(50, 67, 20)).uses_threads_for_trips


BACKWARDS = """#include "m.h"
static void backwards(void *self, int32_t threads, int64_t count, tenon_task task, void *closure) {
  for (*(int *)self = threads; count > 0;)
    task(closure, --count, 0);
}
enum { COUNT = 1003 * 11 };
static float x[COUNT], last[2][COUNT], all[2][12 * COUNT];"""
BOTH_ORDERS = """int i, used = 0;
const tenon_executor own = {backwards, &used};
for (i = 0; i < COUNT; ++i)
  x[i] = -1;
context.executor = &own, context.threads = 2;
PREPARE(m_prepare(&context, &context.workspace_bytes));
for (i = 1; i >= 0; context.threads = i--)
  CHECK(!m_call(&context, x, last[i], all[i]));
CHECK(used && !memcmp(last[0], last[1], sizeof *last) && !memcmp(all[0], all[1], sizeof *all));"""


def test_overlapping_blocks_give_the_same_bits_in_any_order(tmp_path, monkeypatch):
    def step(x, _):
        signed_nans = jnp.log(x - 1)
        return jnp.copysign(1, signed_nans) * jnp.exp(-x * x) / 2, signed_nans

    monkeypatch.chdir(tmp_path)
    tenon.build(jax.jit(lambda x: lax.scan(step, x, length=12)).lower(numbers(1003, 11)), "m.so")
    c_programs.link(BOTH_ORDERS, [], ["./m.so"], before=BACKWARDS)
    assert c_programs.run() == ""


def test_large_blocks_do_not_multiply_the_workspace_by_the_threads():
    def fill(table):
        return lax.fori_loop(1, 10**6, lambda i, t: t.at[:, i].add(t[:, i - 1] ** 2 % 7), table)

    table = jax.ShapeDtypeStruct((256, 10**6), np.float32)
    lowered = jax.jit(fill, donate_argnums=0).lower(table)
    assert tenon.compile(lowered, threads=64).workspace_bytes < 1 << 20


def test_lanes_that_mix_stay_together(check):
    def run(xs):
        return lax.scan(lambda h, x: ((jnp.roll(h, 1) + x) % 7, h), xs[0], xs)

    assert not check(run, numbers(200, 999)).uses_threads_for_trips


def waves(_, q):
    h, u, v = q[..., 0], q[..., 1], q[..., 2]
    return (q + jnp.stack([jnp.roll(u, 1, 0), jnp.roll(v, -1, 1), h], -1)) % 16


def particles(_, q):
    return (q[..., ::-1] + (q * q).sum(-1, keepdims=True)).at[2, :, 1].set(5) % 16


def populations(_, q):
    return (q @ np.float32([[1, 2], [0, 1], [3, 1]]) @ np.float32([[1, 0, 2], [1, 1, 0]])) % 16


@pytest.mark.parametrize("step", [waves, particles, populations])
def test_interleaved_components_are_carried_in_planes(check, step):
    fused = check(lambda q: lax.fori_loop(0, 9, step, q), numbers(11, 37, 3)).fused
    loop = re.search(r"scf.while.*scf.yield", fused, re.S)[0]
    assert not re.search(r"37x[23]x", loop)


def test_components_that_move_together_stay_together(check):
    def run(q, order):
        return lax.fori_loop(0, 9, lambda _, q: (q[order] + q[:, :1]) % 16, q)

    assert "40x3x" in check(run, numbers(40, 3), numbers(40, high=40, dtype=np.int32)).loops


def test_a_carry_is_not_transposed_on_each_trip(check):
    def run(a, x):
        return lax.fori_loop(0, 9, lambda _, x: jax.vmap(lambda x: (a @ x + 1) % 7)(x), x)

    assert "transpose" not in check(run, numbers(5, 5), numbers(16, 5)).loops


@pytest.mark.parametrize("trips", [9, 10])
def test_a_stencil_writes_its_grid_in_one_pass(check, trips):
    def step(_, u):
        u = u.at[1:-1, 1:-1].set((u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, 2:]) % 16)
        return u.at[0].set(u[1]).at[:, -1].set(u[:, 0] + u[:, -1])

    program = check(lambda u: lax.fori_loop(0, trips, step, u), numbers(30, 41))
    assert "tenon.copy" not in program.steps
    assert not re.search(r"tenon.launch.*-> tensor<28x39xf32>", program.fused)


@pytest.mark.parametrize("states", [5, 13, 21])
def test_a_short_reduction_in_a_loop_is_a_tree(check, states):
    def run(moves, xs):
        return lax.scan(lambda s, x: ((s[:, None] + moves).max(0) + x, s), xs[0], xs)

    moves = numbers(states, states)
    moves[2, 3] = -np.inf
    program = check(run, moves, numbers(20, states))
    assert not re.search(rf"reduce.*\(tensor<{states}x{states}x", program.loops)


def test_a_short_loop_inside_another_is_unrolled(check):
    def stages(_, y):
        table = lax.fori_loop(
            1, 5, lambda i, k: k.at[i].set(k[i - 1] * y % 7 + 1), jnp.ones((5, 2))
        )
        return table.sum(0)

    assert check(lambda y: lax.fori_loop(0, 20, stages, y), numbers(2)).plan.count("scf.while") == 1


def test_a_program_cannot_claim_the_marks_of_loops():
    def run(x):
        return lax.fori_loop(0, 19, lambda i, y: lax.dynamic_update_slice(y, x, (i,)), jnp.ones(99))

    text = jax.jit(run).lower(numbers(2)).as_text()
    marked = re.sub(r"(dynamic_update_slice [^:]*):", r"\1 {tenon.overwrites} :", text)
    assert marked != text
    np.testing.assert_array_equal(tenon.compile(marked)(numbers(2))[-70:], 1)


def test_a_step_gathers_by_offsets_that_have_few_unknown_bits(check):
    def step(xs, i):
        x = lax.dynamic_index_in_dim(xs, i, 1, keepdims=False)
        return jnp.take_along_axis(x, x % 2, 1) % 7

    def run(xs, trips):
        return lax.fori_loop(0, trips, lambda i, _: step(xs, i), xs[:, 0])

    check(run, numbers(1001, 3, 2, dtype=np.int32), np.int32(2))
