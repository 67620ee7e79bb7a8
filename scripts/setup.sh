# shellcheck shell=bash
# What the other scripts share: installing packages, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${ONEPASS_BUILD:-$root/build}
# shellcheck disable=SC2034 # The scripts that source this use it.
build_packages=(g++ cmake ninja-build libhdf5-dev libyaml-cpp-dev libfmt-dev libcli11-dev
  libfftw3-dev)
# Any MPI will do, and installing Open MPI would displace another as the machine's default.
mpicc -E -x c - <<<'#include <mpi.h>' &>/dev/null || build_packages+=(libopenmpi-dev openmpi-bin)

say() { printf '%s\n' "$*" >&2; }

# Installs the Debian packages that are missing. Where it cannot, it lists them and goes on, since
# the machine may have the same software from elsewhere.
need() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu. Provide the equivalents of: $*"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    as_root=(sudo)
    [[ -t 0 ]] || as_root+=(-n)
  fi
  if [[ -z ${ONEPASS_NO_INSTALL:-} ]] && { ((EUID == 0)) || command -v sudo >/dev/null; }; then
    say "Installing with apt: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null && return
  fi
  say "These packages are missing, and were not installed: ${missing[*]}"
  say "If the next step fails, ask for:  apt-get install ${missing[*]}"
}

gpu_count() { nvidia-smi -L 2>/dev/null | grep -c '^GPU' || true; }

# Takes CMake options. A machine with a GPU builds for that card alone.
configure() {
  local first_time=() log
  if [[ ! -f $build/CMakeCache.txt ]]; then
    if command -v ninja >/dev/null; then first_time+=(-G Ninja); fi
    if [[ -z ${CUDAARCHS:-} ]] && (($(gpu_count) > 0)); then
      first_time+=(-DCMAKE_CUDA_ARCHITECTURES=native)
    fi
  fi
  if ! log=$(cmake -S "$root" -B "$build" "${first_time[@]}" "$@" 2>&1); then
    say "$log"
    exit 1
  fi
  grep 'onepass: ' <<<"$log" >&2 || true
}

# Takes targets; by default, all.
compile() { cmake --build "$build" --parallel "$(nproc)" --target "${@:-all}" >&2; }
