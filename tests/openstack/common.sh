# What the commands in this folder share. To be sourced by bash, with `set -euo pipefail`.
# Servers started here are stopped on exit. Their state and logs stay only after a failure.

openstack_tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
project_root=$openstack_tests/../..
lab=$openstack_tests/lab/openstack-lab
scratch=$(mktemp -d)
servers=()

finish() {
    local status=$?
    if ((${#servers[@]})); then
        kill "${servers[@]}" 2>/dev/null || true
        wait
    fi
    if ((status)) && [[ $(ls -A "$scratch") ]]; then
        echo "state and logs: $scratch" >&2
    else
        rm -r "$scratch"
    fi
}
trap finish EXIT

# Builds the binary and sets $CRESSET, unless that names one.
find_cresset() {
    if [[ -z ${CRESSET:-} ]]; then
        cargo build --manifest-path "$project_root/Cargo.toml" -p cresset
        declare -g CRESSET=${CARGO_TARGET_DIR:-$project_root/target}/debug/cresset
    fi
}

# Runs `cresset ARG...` in the background until it listens, and sets $url.
start_server() {
    local name=$1 log=$scratch/$1.log
    shift
    find_cresset
    touch "$log"
    "$CRESSET" --home "$scratch/$name" "$@" --listen "127.0.0.1:${listen_port:-0}" >"$log" 2>&1 &
    servers+=($!)
    until url=$(grep -m1 -i listening "$log" | grep -m1 -o 'http://[0-9.:]*'); do
        kill -0 "${servers[-1]}" 2>/dev/null || { cat "$log" >&2; exit 1; }
        sleep 0.1
    done
}

# These two log this shell in to a cloud as its user `demo`. The first takes options of `sim serve`,
# and the second the optional groups to start.
use_simulator() {
    unset "${!OS_@}"
    start_server simulator sim serve --in-memory "$@"
    eval "$(grep '^export OS_' "$scratch/simulator.log")"
}

use_lab() {
    unset "${!OS_@}"
    "$lab" status --no-heat >/dev/null || { "$lab" install && "$lab" start --no-heat; }
    (($# == 0)) || "$lab" start "$@" >/dev/null
    eval "$("$lab" env)"
}

# Starts `cresset serve` on that cloud with the service account, and sets $url.
start_cresset() {
    OS_USERNAME=heat OS_PROJECT_NAME=service start_server server serve
}

# The same, for the lab's real guest, which it builds if need be. Guests are given $url,
# whatever the catalog says, and may reach it until this shell ends.
start_cresset_for_guests() {
    local listen_port ticket
    "$lab" guest
    listen_port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    mkdir -p "$scratch/server"
    echo "guests.url = 'http://127.0.0.1:$listen_port'" >"$scratch/server/config.toml"
    start_cresset
    exec {ticket}>"$LAB_HOME/guest/ports/$listen_port"
    flock "$ticket"
}
