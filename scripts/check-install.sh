#!/bin/bash
# check-install.sh URL PYTHON JAX_VERSION installs a wheel or a git repository in a new environment,
# and runs the first examples there with the checkout hidden. A wheel must also do without the
# system's LLVM libraries, and all else that it bundles.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
source=$1 python=$2 jax=$3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$python" -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile \
  "tenon-compiler[jax] @ $source" "jax==$jax" diffrax flax numpyro optax pytest scipy
cd "$root"
cp -r --parents README.md docs/start/quickstart.md examples/{cmake,jax,plugin} tests/installed \
  tests/python/project/test_docs.py "$work"

# All of the checkout but .venv-newest, which may hold the interpreter.
hidden=("$root"/* "$root"/.venv)
tests=(tests/python/project/test_docs.py tests/installed/test_installed.py)
if [[ $source == *.whl ]]; then
  # Clang needs the system's LLVM, so this builds a plug-in before that is hidden.
  (cd "$work" && PATH="$work/venv/bin:$PATH" pytest -q tests/installed/test_plugin.py)
  shopt -s nullglob
  hidden+=(/usr/lib/llvm-* /usr/lib/*/lib{LLVM,MLIR}*.so*)
  tests+=(tests/installed/test_wheel.py)
else
  tests+=(tests/installed/test_plugin.py)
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
