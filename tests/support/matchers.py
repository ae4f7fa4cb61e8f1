"""Rules files that pick StableHLO ops by name, and act on them."""

from pathlib import Path

HANDLE = "!transform.any_op"
UNFUSE = f"transform.tenon.keep_unfused %ops : {HANDLE}"


def wrap(options="", group=False):
    target = "group %ops" if group else "%ops"
    return f'transform.tenon.to_composite {target} as "my.op" {options} : ({HANDLE}) -> {HANDLE}'


def tile(sizes):
    return f"transform.tenon.set_tile_sizes %ops {sizes} : {HANDLE}"


def rule(names, *actions):
    """Writes rules.mlir in the working directory. Its first action is on line 6."""
    definitions = " ".join(f"irdl.operation @{name}" for name in names.split())
    lines = [
        "module attributes {transform.with_named_sequence} {",
        f"transform.named_sequence @__transform_main(%root: {HANDLE} {{transform.readonly}}) {{",
        f"%ops = transform.tenon.collect_matching in %root : ({HANDLE}) -> {HANDLE} {{",
        f"irdl.dialect @stablehlo {{ {definitions} }}",
        "}",
        *actions,
        "transform.yield } }",
    ]
    Path("rules.mlir").write_text("\n".join(lines))
    return ["rules.mlir"]
