#!/bin/sh
# Runs sagemath-mcp from this checkout, after building .venv if it is missing or out of date.
# Only the program itself writes to stdout, which may be an MCP client's.
set -eu

script=$0
while [ -L "$script" ]; do
    target=$(readlink "$script")
    case $target in
        /*) script=$target ;;
        *) script=$(dirname "$script")/$target ;;
    esac
done
case $script in
    */*) folder=${script%/*}/ ;;
    *) folder=. ;;
esac
root=$(CDPATH='' cd -P -- "$folder" && pwd)

fail() {
    echo "sagemath-mcp: $1" >&2
    exit 2
}

is_recent() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' </dev/null >/dev/null 2>&1
}

python=${SAGEMATH_MCP_PYTHON:-$root/.venv/bin/python}
if [ -n "${SAGEMATH_MCP_PYTHON:-}" ]; then
    if [ -d "$python" ] || ! command -v "$python" >/dev/null; then
        fail "SAGEMATH_MCP_PYTHON is '$python', which is not an executable file."
    fi
elif [ ! -x "$python" ] || ! cmp -s "$root/requirements.lock" "$root/.venv/installed.lock"; then
    base=
    for candidate in "$python" python3 python3.14 python3.13 python3.12 python3.11; do
        if is_recent "$candidate"; then
            base=$candidate
            break
        fi
    done
    [ -n "$base" ] || fail "Python 3.11 or later was not found. Install it, or set SAGEMATH_MCP_PYTHON."
    "$base" -I "$root/scripts/build_venv.py" "$root/requirements.lock" </dev/null >&2 || exit 2
fi

export SAGEMATH_MCP_LAUNCHER="$root/launch.sh"
# The roots are arguments, because PYTHONPATH can't hold a colon and would reach child programs.
exec "$python" -c '
import sys
if sys.version_info < (3, 11):
    sys.exit("sagemath-mcp: it needs Python 3.11 or later, not " + sys.version.split()[0])
root = sys.argv.pop(1)
sys.path[:] = [root, root + "/tui", root + "/repl"] + [entry for entry in sys.path if entry]
from sagemath_mcp.cli import main
sys.exit(main())
' "$root" "$@"
