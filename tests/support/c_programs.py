"""Builds and runs C programs that use compiled libraries, in the current folder."""

import subprocess
from pathlib import Path

PRELUDE = """#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CHECK(condition) if (!(condition)) return printf("%s: %s", #condition, context.error), 1
#define PREPARE(call) \\
  CHECK(!call && !posix_memalign(&context.workspace, 64, context.workspace_bytes))
"""
C99 = ("cc", "-std=c99")
CPP = ("c++", "-std=c++11", "-xc++")


def link(body, headers, libraries, compiler=C99, before=""):
    """Builds ./main, whose `main` has a context, then `body`."""
    includes = "".join(f'#include "{header}"\n' for header in headers)
    Path("main.c").write_text(
        f"{PRELUDE}{before}\n{includes}"
        f"static tenon_context context;\nint main(void) {{\n{body}\nreturn 0;\n}}\n"
    )
    strict = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]
    command = [*compiler, *strict, "main.c", "-xnone", *libraries, "-lm", "-o", "main"]
    subprocess.run(command, check=True)


def run(program="./main", **options):
    """What the program prints, which is nothing unless a check fails."""
    done = subprocess.run([program], stdout=subprocess.PIPE, text=True, **options)
    assert done.returncode == (1 if done.stdout else 0), done.stdout
    return done.stdout


def list_symbols(library, *flags):
    lines = subprocess.check_output(["nm", *flags, library], text=True).splitlines()
    return {line.split()[-1] for line in lines if " " in line}
