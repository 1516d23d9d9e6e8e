# Sourced by ./stdb and ./run-tests. `prepare EXTRAS` makes a virtual environment that holds the project.
# $PYTHON chooses the interpreter, and $STDB_VENV the folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${STDB_VENV:-$root/.venv}

prepare() {
    local stamp="$venv/installed$1"
    if ! cmp -s "$root/pyproject.toml" "$stamp"; then
        echo "Setting up $venv" >&2
        [ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
        # Compiling is left to tools/compile, so that setting up is quick.
        STACKTHREADS_COMPILED=0 "$venv/bin/python" -m pip install --quiet --editable "$root$1" >&2
        cp "$root/pyproject.toml" "$stamp"
        echo "In a clone the kernel runs as plain Python, three or four times slower, until you run tools/compile." >&2
    fi
}
