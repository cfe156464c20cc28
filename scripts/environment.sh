# Shared by the scripts beside it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

require_debian_packages() {
    local missing=() as_root=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}"
}

install_tapstone() {
    python3 -c 'import sys; sys.exit("Tapstone needs Python 3.11 or newer." if sys.version_info < (3, 11) else 0)'
    python3 -c 'import ensurepip' 2>/dev/null || require_debian_packages python3-venv
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    .venv/bin/pip install --quiet --constraint constraints.txt --editable ".[$1]"
}

require_test_packages() {
    require_debian_packages mosquitto mosquitto-clients openssl gcc libc6-dev libasound2-dev python3-dev python3-venv \
        systemd procps chromium chromium-driver
}

run_tests() {
    # By default glibc hands each large array back to the kernel, which must then clear new pages for the next.
    export MALLOC_MMAP_THRESHOLD_=$((32 << 20)) MALLOC_TRIM_THRESHOLD_=$((128 << 20))
    # A file stays on one worker, which builds its fixtures once. tests/conftest.py sets the order.
    .venv/bin/pytest -n 4 --dist loadfile --no-loadscope-reorder "$@"
}
