"""Writes rules files, in which `!op` is the type of a handle."""

from pathlib import Path

HANDLE = "(!op) -> !op"


def script(*lines, before=""):
    """The first of `lines` is line 3 of the text, unless `before` has several."""
    body = "".join(f"    {line}\n" for line in lines)
    return f"""module attributes {{transform.with_named_sequence}} {{ {before}
  transform.named_sequence @__transform_main(%program: !op) {{
{body}    transform.yield
  }}
}}
""".replace("!op", "!transform.any_op")


def write(*lines, name="rules.mlir", before=""):
    Path(name).write_text(script(*lines, before=before))
    return name


def match(name, result="%op"):
    return f'{result} = transform.structured.match ops{{["{name}"]}} in %program : {HANDLE}'


def to_linalg(name):
    """Leaves the linalg ops that `name` becomes in %linalg."""
    return match(name, "%source"), f"%linalg = transform.tenon.to_linalg %source : {HANDLE}"
