# shellcheck shell=bash
# Shared by the scripts: moves to the repository's root, and installs what is missing.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 2

readonly WEFT_CACHE=${WEFT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weft}

say() { printf '==> %s\n' "$*" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages that are not there yet. Elsewhere it only names them.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian; assuming that the likes of these are installed: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root apt-get update -qq >&2 || say "apt-get update failed; trying the lists at hand"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_packages() {
  need_packages g++ cmake ninja-build ccache pkgconf libabsl-dev libcli11-dev libcpp-httplib-dev \
    libcsv-dev libcurl4-openssl-dev libfmt-dev libicu-dev libjemalloc-dev libsimdjson-dev \
    libssl-dev libyaml-cpp-dev libgrpc++-dev libprotobuf-dev libpugixml-dev libre2-dev \
    protobuf-compiler-grpc nlohmann-json3-dev prometheus-cpp-dev rapidjson-dev
}

need_test_packages() {
  need_build_packages
  need_packages libgtest-dev libgmock-dev libbenchmark-dev python3-jsonschema iproute2 \
    dpkg-dev file
}

# conda_install DIRECTORY [OPTION...] PACKAGE...
conda_install() {
  local conda
  conda=$(command -v micromamba || command -v conda) || return 1
  say "Installing ${*:2} from conda-forge into $1"
  rm -rf "$1"
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

# configure_tests [DIRECTORY [CMAKE OPTION...]]: with NVIDIA's header, where it can be had.
# shellcheck disable=SC2120 # Most callers take the default.
configure_tests() {
  local home=$WEFT_CACHE/nvml header
  [[ -d $home/targets ]] || conda_install "$home" --no-deps cuda-nvml-dev || true
  header=$(find "$home" -name nvml.h -print -quit 2>/dev/null || true)
  configure "${1:-build}" -DWEFT_TESTS=ON -DWEFT_NVML_HEADERS="${header%/nvml.h}" "${@:2}"
}

# configure DIRECTORY [CMAKE OPTION...]
configure() {
  local directory=$1 launcher
  shift
  launcher=$(command -v ccache || true)
  cmake -S . -B "$directory" -G Ninja --log-level=WARNING \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" "$@" >/dev/null
}

# compile DIRECTORY [TARGET...]
compile() {
  # With relative paths in its keys, ccache serves a clone in any folder.
  # In its depend mode, it does not preprocess a unit before the compiler does.
  CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1 \
    ninja -C "$1" -j "${JOBS:-$(nproc)}" "${@:2}" >&2
}
