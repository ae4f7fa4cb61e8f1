"""What a rules file may do without the user's trust."""

import re
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest

import tenon
from tests.support.random_schedules import PROGRAMS, try_schedules
from tests.support.rules_files import HANDLE, match, to_linalg, write

X = np.arange(35, dtype=np.float32).reshape(5, 7)
MATMUL = *to_linalg("stablehlo.dot_general"), match("linalg.matmul")
TILED = (
    *MATMUL,
    "%tile, %loop = transform.structured.tile_using_for %op tile_sizes [2] : (!op) -> (!op, !op)",
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compile_with(*lines, before="", **options):
    lowered = jax.jit(lambda x: x[::-1] @ x.T).lower(X)
    return tenon.compile(lowered, rules=[write(*lines, before=before)], **options)


def annotate(target, name, value):
    return (
        match(target, "%target"),
        f"%p = transform.param.constant {value} -> !transform.any_param",
        f'transform.annotate %target "{name}" = %p : !op, !transform.any_param',
    )


def on_op(name, arguments, results):
    types = ", ".join(["!op"] * results)
    return *MATMUL, f"transform.structured.{name} %op {arguments} : (!op) -> ({types})"


UNTRUSTED = {
    "assumed sizes": (
        [
            *TILED,
            "transform.structured.vectorize %tile vector_sizes [2, 5, 7] "
            "{assume_dynamic_dims_match_vec_sizes} : !op",
        ],
        "an assumption about sizes",
    ),
    "moved slice": (
        [*TILED, *annotate("tensor.insert_slice", "static_strides", "array<i64: 999, 1>")],
        "own attribute 'static_strides'",
    ),
    "longer loop": (
        [*TILED, *annotate("arith.constant", "value", "999 : index")],
        "own attribute 'value'",
    ),
    "cached maps": (
        [*MATMUL, *annotate("linalg.matmul", "linalg.memoized_indexing_maps", "[]")],
        "own attribute",
    ),
    "assumed branch": (
        [*MATMUL, "transform.scf.take_assumed_branch %op : (!op) -> ()"],
        "use 'transform.scf.take_assumed_branch'",
    ),
    "short handle": (
        [
            match("stablehlo.reverse"),
            "transform.split_handle %op {fail_on_payload_too_small = false, overflow_result = 0} "
            ": (!op) -> (!op, !op)",
        ],
        "fewer entries than results",
    ),
    "varying partial sums": (
        [
            *TILED,
            "transform.structured.tile_reduction_using_forall %tile by num_threads = [0, 0, 2] "
            "tile_sizes = [] : (!op) -> (!op, !op, !op, !op)",
        ],
        "a tile whose size varies",
    ),
    "no tiles": (on_op("tile_using_forall", "tile_sizes [0, 0]", 2), "no loop to tile"),
    "huge tiles": (on_op("tile_using_for", f"tile_sizes [{2**63 - 1}]", 2), "negative or huge"),
    "bad order": (
        on_op("tile_using_for", "tile_sizes [2] interchange = [0, 0, 1]", 2),
        "no permutation",
    ),
    "no padding": (on_op("pad", "{padding_dimensions = [0]}", 3), "one padding value"),
    "endless unrolling": (
        [*TILED, "transform.loop.unroll %loop {factor = 1000000000} : !op"],
        "a factor that makes over",
    ),
    "whole program": (["transform.alternatives { ^try(%all: !op): }"], "whole program as scope"),
    "doubling": (
        [match("func.func", "%h0")]
        + [
            f"%m{i} = transform.merge_handles %h{i}, %h{i} : !op "
            f"%h{i + 1} = transform.replicate num(%h{i}) %m{i} : !op, !op"
            for i in range(8)
        ],
        "handles of over",
    ),
    "upstream's matcher": (
        [
            f"transform.irdl.collect_matching in %program : {HANDLE} {{ ^bb0(%root: !op):",
            'irdl.dialect @d { irdl.operation @o { %t = irdl.base "!no.such" irdl.results(r: %t) } }',
            "}",
        ],
        "upstream's matcher has this 'irdl.base'",
    ),
}


@pytest.mark.parametrize("case", UNTRUSTED)
def test_what_cannot_be_checked_needs_trust(case):
    lines, cause = UNTRUSTED[case]
    with pytest.raises(tenon.Error, match=rf"^rules.mlir:\d+:.*{re.escape(cause)}.*--trust-rules"):
        compile_with(*lines)


def test_trust_allows_the_rest():
    lines = *TILED, "transform.loop.promote_if_one_iteration %loop : !op"
    np.testing.assert_array_equal(compile_with(*lines, trust_rules=True)(X), X[::-1] @ X.T)
    Path("model.mlir").write_text(jax.jit(lambda x: x @ x.T).lower(X).as_text())
    for command, trusting in [
        (["tenon", "inspect", "model.mlir", "--rules", "rules.mlir"], "--trust-rules"),
        (["tenon-opt", "model.mlir", "--tenon-rules=rules=rules.mlir"], None),
    ]:
        assert b"--trust-rules" in subprocess.run(command, capture_output=True).stderr
        trusted = (
            [*command, trusting] if trusting else [*command[:-1], f"{command[-1]} trust-rules"]
        )
        subprocess.run(trusted, capture_output=True, check=True)


CONFINED = """module attributes {tenon.confined} {
  func.func @main(%x: tensor<8xf32>, %i: tensor<i64>) -> tensor<8xf32> {
    %number = tensor.extract %i[] : tensor<i64>
    %at = arith.index_cast %number : i64 to index
    %zero = arith.constant 0.0 : f32
    %part = tensor.extract_slice %x[%at] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %y = tensor.insert_slice %part into %x[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
    %row = vector.transfer_read %y[%at], %zero {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
    %mask = vector.create_mask %at : vector<4xi1>
    %z = vector.transfer_write %row, %y[%at], %mask {in_bounds = [true]} : vector<4xf32>, tensor<8xf32>
    %w = tensor.insert %zero into %z[%at] : tensor<8xf32>
    return %w : tensor<8xf32>
  }
}"""


def test_scheduled_code_stays_in_its_buffers_whatever_its_indices():
    compile_with(*TILED, dump="dump")
    assert "tenon.confined" in next(Path("dump").glob("*-rules.mlir")).read_text()
    Path("wild.mlir").write_text(CONFINED)
    phases = "--tenon-phases=after=rules", "--tenon-link=output=wild.so"
    subprocess.run(["tenon-opt", "wild.mlir", *phases], capture_output=True, check=True)
    f, x = tenon.load("wild.so"), np.arange(1, 9, dtype=np.float32)
    assert f(x, np.int64(4)).tolist() == [5, 6, 7, 8, 0, 6, 7, 8]
    for index in 7, 8, -1, 2**40, -(2**40):
        assert set(f(x, np.int64(index))) <= {0, *x}


def test_marks_need_no_trust(capsys):
    compile_with(
        *MATMUL,
        'transform.annotate %op "my.mark" : !op',
        f"%marked = transform.structured.match attributes {{my.mark}} in %program : {HANDLE}",
        'transform.debug.emit_remark_at %marked, "marked" : !op',
    )
    assert capsys.readouterr().err.count("marked") == 1


def each_match(name, *action):
    """Arguments of `compile_with` that run the action, whose argument is %op, on each such op."""
    before = f"""
    transform.named_sequence @find(%op: !op {{transform.readonly}}) -> !op {{
      transform.match.operation_name %op ["{name}"] : !op
      transform.yield %op : !op
    }}
    transform.named_sequence @act(%op: !op {{transform.consumed}}) {{
      {" ".join(action)}
      transform.yield
    }}"""
    return f"transform.foreach_match in %program @find -> @act : {HANDLE}", before


WITH_USER = (
    f"%user = transform.get_consumers_of_result %op[0] : {HANDLE}",
    f'transform.tenon.to_composite %user as "my.user" : {HANDLE}',
    f'transform.tenon.to_composite %op as "my.op" : {HANDLE}',
)


def test_a_walk_does_not_come_to_what_it_has_wrapped():
    line, before = each_match("stablehlo.dot_general", WITH_USER[-1])
    np.testing.assert_array_equal(compile_with(line, before=before)(X), X[::-1] @ X.T)


def test_a_loop_cannot_erase_what_it_has_yet_to_visit():
    line, before = each_match("stablehlo.transpose", *WITH_USER)
    with pytest.raises(tenon.Error, match="removed an op that follows"):
        compile_with(line, before=before)
    both = match('stablehlo.transpose", "stablehlo.dot_general', "%both")
    trip = WITH_USER[0], f"transform.tenon.to_linalg %user : {HANDLE}"
    with pytest.raises(tenon.Error, match="an earlier trip erased"):
        compile_with(both, "transform.foreach %both : !op { ^trip(%op: !op):", *trip, "}")


def test_a_stale_handle_is_an_error():
    with pytest.raises(tenon.Error, match="invalidated"):
        compile_with(*TILED, "transform.structured.vectorize %op vector_sizes [8, 8, 8] : !op")


@pytest.mark.parametrize("seed", range(len(PROGRAMS)))
def test_random_schedules_are_refused_or_right(seed):
    assert try_schedules(seed, attempts=12)
