# Shared by the scripts beside it, which run from the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the named Debian packages that are missing.
need() {
    local missing=() package
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. Make sure that you have: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    local root=()
    ((EUID == 0)) || root=(sudo)
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs Boost only if the compiler finds no Hana. Debian's packages for different versions of Boost conflict, and any
# of them serves.
need_hana() {
    need g++
    g++ -std=c++20 -E -x c++ - <<<'#include <boost/hana/version.hpp>' >/dev/null 2>&1 || need libboost-dev
}

# Sets up build/ with what the quick tests use, and puts its Python first on the path.
development_build() {
    need_hana
    # Meson finds doctest only through CMake.
    need meson ninja-build pkg-config cmake libcli11-dev nlohmann-json3-dev doctest-dev libxtensor-dev \
        libflatbuffers-dev opencl-clhpp-headers ocl-icd-opencl-dev pocl-opencl-icd python3-venv
    [[ -e build/build.ninja ]] || meson setup build -Dtests=enabled -Drunner=enabled -Dwerror=true
    if ! cmp -s tests/requirements.txt build/venv/requirements.txt; then
        python3 -m venv build/venv
        build/venv/bin/pip install -q --no-compile -r tests/requirements.txt
        cp tests/requirements.txt build/venv/
    fi
    PATH=$PWD/build/venv/bin:$PATH
}
