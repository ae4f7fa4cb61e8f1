"""Programs so large that their code is split, or their constants are linked apart."""

import re

import numpy as np

import tenon

T = "tensor<i32>"


def mix(first, other, steps, prefix):
    """Text that leaves `%<prefix><steps>`. Every hundredth value is used again much later."""
    lines = [f"%{prefix}0 = stablehlo.add {first}, {other} : {T}"]
    for i in range(1, steps + 1):
        operand = f"%{prefix}{i // 2}" if i % 100 == 0 else other
        op = ["add", "multiply", "xor"][i % 3]
        lines.append(f"%{prefix}{i} = stablehlo.{op} %{prefix}{i - 1}, {operand} : {T}")
    return "\n".join(lines)


def mixed(first, other, steps):
    values = [(first + other) % 2**32]
    for i in range(1, steps + 1):
        last, operand = values[-1], values[i // 2] if i % 100 == 0 else other
        values.append([last + operand, last * operand, last ^ operand][i % 3] % 2**32)
    return values[-1]


def test_long_blocks_around_and_inside_a_loop(tmp_path):
    steps = 8100
    compiled = tenon.compile(
        f"""func.func @main(%a: {T}, %b: {T}, %trips: {T}) -> {T} {{
          %zero = stablehlo.constant dense<0> : {T}
          %one = stablehlo.constant dense<1> : {T}
          {mix("%a", "%b", steps, "outer")}
          %r:2 = stablehlo.while(%i = %zero, %x = %a) : {T}, {T} cond {{
            %more = stablehlo.compare LT, %i, %trips : ({T}, {T}) -> tensor<i1>
            stablehlo.return %more : tensor<i1>
          }} do {{
            %next = stablehlo.add %i, %one : {T}
            {mix("%x", f"%outer{steps}", steps, "inner")}
            stablehlo.return %next, %inner{steps} : {T}, {T}
          }}
          return %r#1 : {T}
        }}""",
        dump=tmp_path,
    )
    outer, x = mixed(12345, 679, steps), 12345
    for _ in range(3):
        x = mixed(x, outer, steps)
    assert compiled(*np.int32([12345, 679, 3])).view(np.uint32) == x

    functions = re.split("func.func", (tmp_path / "7-emit.mlir").read_text())
    assert max(function.count("\n") for function in functions) < 1500


def test_large_constants_of_several_types_and_odd_sizes():
    rng = np.random.default_rng(0)
    tables = [rng.random(n).astype(t) for n, t in [(70_001, "f4"), (9, "f4"), (33_333, "f2")]]
    tables.append(rng.random(65_537) < 0.5)
    tables.append(np.full(66_001, 1.5 - 2j, "c8"))
    results = tenon.jit(lambda: tables)()
    for result, table in zip(results, tables, strict=True):
        np.testing.assert_array_equal(result, table, strict=True)
