#!/bin/bash
# Installs a wheel or a git URL in a new environment, and runs the README's example there with the
# checkout hidden. A wheel must also do without the system's LLVM, and all else that it bundles.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
source=$1

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${SYSTEM_PYTHON:-/usr/bin/python3}" -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$source" jax pytest
mkdir -p "$work/tests/python/project"
cp "$root/README.md" "$work"
cp "$root/tests/python/project/test_docs.py" "$root"/tests/installed/*.py "$work/tests/python/project"

hidden=("$root")
tests=(tests/python/project/test_docs.py tests/python/project/test_installed.py)
if [[ $source == *.whl ]]; then
  shopt -s nullglob
  hidden+=(/usr/lib/llvm-* /usr/lib/*/lib{LLVM,MLIR}*.so*)
  tests+=(tests/python/project/test_wheel.py)
fi

cd "$work"
unshare --map-root-user --mount bash -es "${hidden[@]}" << END
for path; do
  if [[ -d \$path ]]; then
    mount -t tmpfs none "\$path"
  elif [[ -e \$path ]]; then
    mount --bind /dev/null "\$path"
  fi
done
env -i PATH="\$PWD/venv/bin:/usr/bin:/bin" HOME="\$PWD" JAX_PLATFORMS=cpu pytest -q ${tests[*]}
END
