#!/bin/bash
# Installs whatever is missing of packages.txt. Away from Debian it only names the packages.
set -euo pipefail
mapfile -t packages < "$(dirname "$0")/../packages.txt"

if ! grep -qsx 'ID=debian' /etc/os-release; then
  echo "Tenon needs this system's equivalents of these Debian packages: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2> /dev/null || true)
  grep -qx installed <<< "$status" || missing+=("$package")
done
[[ ${#missing[@]} -gt 0 ]] || exit 0

echo "Installing ${missing[*]}"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
[[ $EUID -eq 0 ]] || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
