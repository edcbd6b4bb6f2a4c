# shellcheck shell=bash
# What quickstart and test share. They source it from the top of the tree.

# Debian's packages for building, running and plotting.
readonly product_packages=(
    gcc libc6-dev meson ninja-build pkg-config
    libopenmpi-dev openmpi-bin libhwloc-dev libyaml-dev
    libhdf5-openmpi-dev libnetcdf-mpi-dev libpnetcdf-dev
    zlib1g-dev liblzf-dev libblosc-dev libzstd-dev
    python3-matplotlib python3-yaml
)

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the product's packages, and of the arguments, that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "this is not Debian, so nothing is installed: see docs/install.md if something is missing"
        return
    fi
    local package missing=()
    for package in "${product_packages[@]}" "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>&1) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        say "installing these needs root or sudo: ${missing[*]}"
        say "docs/install.md shows how to do without."
        return 1
    fi
    say "installing ${missing[*]}"
    # One unreachable source fails the update, although the others may have all that is needed.
    as_root apt-get update --quiet --quiet || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --quiet \
        --no-install-recommends --option DPkg::Lock::Timeout=120 "${missing[@]}"
}

# configure FOLDER [MESON OPTION...]
configure() {
    local again=()
    [[ ! -f $1/build.ninja ]] || again=(--reconfigure)
    meson setup "${again[@]}" "${@:2}" "$1"
}

# build FOLDER [MESON OPTION...]
build() {
    configure "$@" && meson compile -C "$1"
}
