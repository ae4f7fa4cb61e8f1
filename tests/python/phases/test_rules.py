"""Rules files at each front door: what runs, what is reported, and what is refused."""

import subprocess
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.programs import binary, for_every_size
from tests.support.rules_files import HANDLE, match, script, to_linalg, write

X = np.arange(16, dtype=np.float32)
MODEL = """func.func @main(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = stablehlo.add %x, %x : tensor<16xf32>
  %1 = stablehlo.multiply %0, %x : tensor<16xf32>
  return %1 : tensor<16xf32>
}
"""
ADD = match("stablehlo.add")
REMARK = 'transform.debug.emit_remark_at %op, "found" : !op'
CONVERT = to_linalg("stablehlo.add")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.mlir").write_text(MODEL)


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


def cli(command, *options, status=0):
    return run("tenon", command, "model.mlir", "--rules", "rules.mlir", *options, status=status)


@pytest.mark.parametrize(
    ("command", "options", "expected"),
    [
        ("run", ["--input", "16xf32=3"], "16xf32=18,18"),
        ("run", ["--input", "16xf32=3", "-O0"], "16xf32=18,18"),
        ("compile", ["-o", "model.so"], ""),
        ("bench", [], "kernels     2"),
        ("profile", [], " foreign"),
        ("inspect", [], "kernels     2"),
        ("verify", [], "1 passed, 0 failed"),
    ],
)
def test_each_command_runs_the_rules_and_remarks_once(command, options, expected):
    write(ADD, REMARK, *CONVERT)
    done = cli(command, *options)
    assert expected in done.stdout
    assert done.stderr == "model.mlir:2:8: remark: found\n"


def test_python(capsys):
    rules = [Path(write(ADD, REMARK, *CONVERT))]
    f = tenon.compile("model.mlir", rules=rules)
    assert (f.kernel_count, tenon.compile("model.mlir").kernel_count) == (2, 1)
    np.testing.assert_array_equal(f(X), 2 * X * X)
    assert "matched stablehlo.add" in tenon.inspect("model.mlir", rules=rules)
    assert "1 passed, 0 failed" in tenon.verify("model.mlir", rules=rules)
    assert capsys.readouterr().err == "model.mlir:2:8: remark: found\n" * 3


def test_jit_runs_them_for_each_signature(capsys):
    f = tenon.jit(lambda x: jnp.square(x + x), rules=[write(ADD, REMARK, *CONVERT)])
    for x in X, X[:12], X:
        np.testing.assert_array_equal(f(x), 4 * x * x)
    assert capsys.readouterr().err.count("remark: found") == 2


def test_a_parsed_module_is_left_as_it_was():
    module = tenon.parse(MODEL)
    before = str(module)
    assert tenon.compile(module, rules=[write(*CONVERT)]).kernel_count == 2
    assert str(module) == before


def test_files_run_in_order():
    first, second = write(*CONVERT), write(match("linalg.generic"), name="second.mlir")
    assert "matched linalg.generic" in tenon.inspect(MODEL, rules=[first, second])
    assert cli("inspect", "--rules", second).stderr == ""
    with pytest.warns(RuntimeWarning, match="^second.mlir:3:11: .* matched nothing$"):
        tenon.compile(MODEL, rules=[second, first])


def test_a_polymorphic_program_is_matched_with_the_shapes_of_each_call():
    f = tenon.compile(binary("add", "?xf32"), rules=[write(*CONVERT)])
    for x in X, X[:11]:
        np.testing.assert_array_equal(f(x, x), x + x)
    with pytest.raises(tenon.Error, match=r"^rules.mlir:4:.*expected a static tensor"):
        f.save("model.so")
    assert not Path("model.so").exists()


def test_a_library_for_every_size_obeys_rules(capsys):
    f = for_every_size(binary("add", "?xf32"), rules=[write(ADD, REMARK)])
    np.testing.assert_array_equal(f(X, X), X + X)
    assert capsys.readouterr().err.count("remark: found") == 1


def test_a_polymorphic_program_has_its_rules_checked_at_once():
    with pytest.raises(tenon.Error, match=r"^rules.mlir:3:"):
        tenon.compile(binary("add", "?xf32"), rules=[write("nonsense")])


def test_upstreams_irdl_matching_goes_by_types_alone():
    write(f"""%op = transform.irdl.collect_matching in %program : {HANDLE} {{
      ^bb0(%root: !op):
        irdl.dialect @stablehlo {{
          irdl.operation @add {{
            %t = irdl.is tensor<16xf32>
            irdl.operands(lhs: %t, rhs: %t)
            irdl.results(sum: %t)
          }}
        }}
    }}""")
    assert cli("inspect").stdout.endswith(
        "rule transform.irdl.collect_matching at rules.mlir:3:11\n"
        "  matched stablehlo.add at model.mlir:2:8\n"
        "  matched stablehlo.multiply at model.mlir:3:8\n"
    )


@pytest.mark.parametrize("arguments", ["", "^bb0(%candidate: !op):", "^bb0(%a: !op, %b: !op):"])
def test_tenons_matcher_takes_upstreams_block_argument(arguments):
    body = f"{arguments} irdl.dialect @stablehlo {{ irdl.operation @add }}"
    write(f"%op = transform.tenon.collect_matching in %program : {HANDLE} {{ {body} }}", REMARK)
    if "%b" in arguments:
        assert "with one handle" in cli("inspect", status=1).stderr
    else:
        assert cli("inspect").stderr == "model.mlir:2:8: remark: found\n"


def test_inspect_lists_each_matcher_and_a_miss_warns():
    def matcher(name):
        return (
            f"transform.named_sequence @{name}(%op: !op {{transform.readonly}}) -> !op {{ "
            f'transform.match.operation_name %op ["stablehlo.{name}"] : !op '
            "transform.yield %op : !op }\n"
        )

    act = "transform.named_sequence @act(%op: !op {transform.readonly}) { transform.yield }"
    each = f"transform.foreach_match in %program @add -> @act, @tanh -> @act : {HANDLE}"
    write(each, before="\n" + matcher("add") + matcher("tanh") + act)
    done = cli("inspect")
    assert done.stdout.endswith(
        "rule @add at rules.mlir:2:1\n  matched stablehlo.add at model.mlir:2:8\n\n"
        "rule @tanh at rules.mlir:3:1\n  matched nothing\n"
    )
    assert done.stderr == "warning: rules.mlir:3:1: @tanh matched nothing\n"


def test_verify_sees_a_rule_that_changes_the_results():
    Path("model.mlir").write_text(MODEL.replace("add %x, %x", "constant dense<1.0>"))
    write(
        match("stablehlo.constant"),
        "%two = transform.param.constant dense<2.0> : tensor<16xf32> -> !transform.any_param",
        'transform.annotate %op "value" = %two : !op, !transform.any_param',
    )
    assert "0 passed, 1 failed" in cli("verify", "--trust-rules", status=1).stdout


def test_the_cache_repeats_messages_and_sees_an_edit(monkeypatch):
    monkeypatch.setenv("TENON_CACHE_DIR", "cache")
    monkeypatch.delenv("TENON_CACHE_SIZE")

    def compile_and_list():
        said = cli("compile", "-o", "model.so").stderr
        return said, sorted(file.stat().st_ino for file in Path("cache").iterdir())

    write(ADD, REMARK, match("stablehlo.tanh", "%none"))
    said, entries = compile_and_list()
    assert said == (
        "model.mlir:2:8: remark: found\n"
        "warning: rules.mlir:5:13: transform.structured.match matched nothing\n"
    )
    assert len(entries) == 1
    assert compile_and_list() == (said, entries)
    write(*CONVERT)
    said, entries = compile_and_list()
    assert (said, len(entries), tenon.load("model.so").kernel_count) == ("", 2, 2)


def test_a_byte_order_mark_and_crlf_change_nothing():
    write(ADD, REMARK, *CONVERT)
    clean = cli("inspect")
    text = Path("rules.mlir").read_text()
    Path("rules.mlir").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    saved = cli("inspect")
    assert (saved.stdout, saved.stderr) == (clean.stdout, clean.stderr)


def annotate(target, name, value):
    return (
        match(target),
        f"%p = transform.param.constant {value} -> !transform.any_param",
        f'transform.annotate %op "{name}" = %p : !op, !transform.any_param',
    )


RECURSIVE = (
    "transform.named_sequence @again(%op: !op {transform.readonly}) -> !op { "
    f"%all = transform.collect_matching @again in %op : {HANDLE} transform.yield %op : !op }}"
)
TILE = "%t, %l = transform.structured.tile_using_for %op tile_sizes [4] : (!op) -> (!op, !op)"
REFUSED = {
    "empty": ("", "1:1", "expected one 'transform.named_sequence @__transform_main'"),
    "syntax": (script("%op = = 1"), "3:", "expected"),
    "utf-16": (script().encode("utf-16"), "1:1", "UTF-8"),
    "a model": (MODEL, "1:1", "cannot hold 'func.func'"),
    "unknown op": (script("transform.nothing"), "3:5", "transform.nothing"),
    "deep": (script("transform.yield " + "[" * 100_000), "3:", "nest"),
    "no argument": (script().replace("%program: !transform.any_op", ""), "2:3", "one argument"),
    "wrong root": (
        script().replace("!transform.any_op", '!transform.op<"func.func">'),
        "2:46",
        "expected func.func vs builtin.module\n",
    ),
    "recursion": (
        script(
            f"%all = transform.collect_matching @again in %program : {HANDLE}", before=RECURSIVE
        ),
        "1:",
        "cannot be recursive",
    ),
    "failing step": (script(ADD, TILE), "4:14", "TilingInterface"),
    "no form": (script(*to_linalg("func.return")), "4:15", "'func.return': it has no form"),
    "stale handle": (script(*CONVERT, REMARK.replace("%op", "%source")), "5:5", "invalidated"),
    "observer": (script('"transform.tenon.observe"() {rule = 9} : () -> ()'), "3:5", "cannot hold"),
    "own op": (
        script(
            ADD,
            f'%new = transform.structured.replace %op {{ "tenon.yield"() : () -> () }} : {HANDLE}',
        ),
        "4:",
        "cannot hold 'tenon.yield'",
    ),
    "own pass": (
        script(f'%new = transform.apply_registered_pass "tenon-link" to %program : {HANDLE}'),
        "3:12",
        "cannot run the pass 'tenon-link'",
    ),
    "own attribute": (
        script(*annotate("builtin.module", "tenon.native_kernels", "[]")),
        "5:5",
        "cannot set 'tenon.native_kernels'",
    ),
    "broken op": (
        script(*annotate("func.func", "function_type", "1"), *CONVERT),
        "5:5",
        "function_type",
    ),
    "renamed entry": (script(*annotate("func.func", "sym_name", '"other"')), "2:3", "entry"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_file_gives_a_located_error_and_no_output(case):
    text, position, cause = REFUSED[case]
    Path("rules.mlir").write_bytes(text if isinstance(text, bytes) else text.encode())
    done = cli("compile", "-o", "model.so", "--trust-rules", status=1)
    assert done.stderr.startswith(f"error: rules.mlir:{position}"), done.stderr
    assert cause in done.stderr
    assert done.stdout == ""
    assert sorted(file.name for file in Path().iterdir()) == ["model.mlir", "rules.mlir"]


def test_wrong_options():
    assert "rules.mlir" in cli("inspect", status=1).stderr
    with pytest.raises(tenon.Error, match="absent.mlir"):
        tenon.compile(MODEL, rules=["absent.mlir"])
    with pytest.raises(tenon.Error, match="expected a list of paths"):
        tenon.compile(MODEL, rules=write())
    tenon.compile(MODEL).save("model.so")
    with pytest.raises(tenon.Error, match="compiled already"):
        tenon.compile("model.so", rules=[write()])


def test_tenon_opt_takes_rules():
    write(ADD, REMARK, *CONVERT)
    write(match("stablehlo.tanh"), name="second.mlir")
    phases = "--tenon-phases=rules=rules.mlir,second.mlir"
    done = run("tenon-opt", "model.mlir", phases, "--tenon-link=output=model.so")
    assert "model.mlir:2:8: remark: found\n" in done.stderr
    assert "second.mlir:3:11: warning: transform.structured.match matched nothing" in done.stderr
    f = tenon.load("model.so")
    assert f.kernel_count == 2
    np.testing.assert_array_equal(f(X), 2 * X * X)


def test_tenon_opt_reproduces_and_refuses_rules():
    write(*CONVERT)
    rules = "--tenon-rules=rules=rules.mlir"
    done = run("tenon-opt", "model.mlir", rules, "--mlir-generate-reproducer=again.mlir")
    assert "linalg.generic" in done.stdout
    assert "linalg.generic" in run("tenon-opt", "again.mlir", "--run-reproducer").stdout
    write("nonsense")
    assert run("tenon-opt", "model.mlir", rules, status=1).stderr.startswith(
        "rules.mlir:3:5: error"
    )
    Path("rules.mlir").unlink()
    assert "rules.mlir" in run("tenon-opt", "model.mlir", rules, status=1).stderr
