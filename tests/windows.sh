#!/usr/bin/env bash
# Run the tests on Windows' Python under Wine. Arguments go to pytest. The set-up is kept in build/windows.
set -euo pipefail
cd "$(dirname "$0")/.."
for program in wine micromamba x86_64-w64-mingw32-ld; do
    command -v "$program" > /dev/null || { echo "make test-windows needs $program on the PATH" >&2; exit 1; }
done
home="$PWD/build/windows"
pip="${VENV:-.venv}/bin/pip"
# Wine's own C runtime lacks functions that numpy calls, so the one that comes with Python goes first.
export WINEPREFIX="$home/wine" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe="

if ! cmp -s pyproject.toml "$home/pyproject.toml"; then
    rm -rf "$home"
    mkdir -p "$home"
    micromamba create --yes --quiet --prefix "$home/python" --platform win-64 --channel conda-forge python=3.12
    # Wine 8 lacks a call that this module makes, and Python does without it.
    rm "$home/python/DLLs/_wmi.pyd"
    # It also lacks the library from which Rust code takes random numbers, so one call is passed on to another.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > "$home/random.def"
    x86_64-w64-mingw32-ld --shared --entry 0 -o "$home/python/bcryptprimitives.dll" "$home/random.def"
    "$pip" wheel --quiet --no-deps --wheel-dir "$home" .
    # pip judges "only on Windows" by the system that it runs on, so those two are named.
    "$pip" install --quiet --target "$home/python/Lib/site-packages" --platform win_amd64 --python-version 3.12 \
        --only-binary=:all: "$(echo "$home"/probjoin-*.whl)[test]" colorama tzdata pip
    wine winecfg -v win10
    cp pyproject.toml "$home"
fi

# Windows' own pip installs the wheel, so that the tests drive probjoin.exe.
"$pip" wheel --quiet --no-deps --wheel-dir "$home" .
(cd "$home" && wine python/python.exe -m pip install --quiet --no-index --no-deps --force-reinstall \
    --no-warn-script-location probjoin-*.whl) < /dev/null 2>&1 | cat
# The manual's commands are for bash, and pip needs a call that Wine 8 lacks to build a plug-in.
left_out=(--ignore tests/test_docs.py --ignore tests/interfaces/test_plug_in.py)
wine "$home/python/python.exe" -P -m pytest -q -n 2 -rfs -p no:cacheprovider "${left_out[@]}" "$@" < /dev/null 2>&1 | cat
