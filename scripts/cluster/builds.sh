# shellcheck shell=bash
# What check-hosts and check-slurm share: building the solver for two MPIs, and starting a check.

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../setup.sh"

builds=()

build_with_default_mpi() {
  need "${build_packages[@]}" iproute2 python3-h5py
  [[ -f $build/build.ninja || -f $build/Makefile ]] || configure -DONEPASS_TESTS=OFF
  compile onepass_solver
  builds+=("$build")
}

# Debian 12's MPICH often hangs in MPI_Finalize over TCP, so this takes a newer one.
build_with_mpich() {
  local build=$build/mpich
  local prefix=${ONEPASS_MPICH:-$build/mpi}
  if [[ -z ${ONEPASS_MPICH:-}${ONEPASS_NO_INSTALL:-} && ! -x $prefix/bin/mpicc ]] &&
    command -v micromamba >/dev/null; then
    say "Installing conda-forge's MPICH in $prefix"
    micromamba create -y -q -p "$prefix" -c conda-forge mpich >&2
  fi
  if [[ ! -x $prefix/bin/mpicc ]]; then
    say "There is no $prefix/bin/mpicc. Set ONEPASS_MPICH to the folder of an MPICH, or leave it"
    say "unset and install micromamba. With --quick, only the default MPI is needed."
    exit 2
  fi
  MPICH_CC=${CC:-cc} MPICH_CXX=${CXX:-c++} configure -DMPI_C_COMPILER="$prefix/bin/mpicc" \
    -DMPI_CXX_COMPILER="$prefix/bin/mpicxx" -DMPIEXEC_EXECUTABLE="$prefix/bin/mpiexec" \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DONEPASS_{CUDA,FORTRAN,PYTHON_PACKAGE,TESTS}=OFF
  compile onepass_solver
  builds+=("$build")
}

# Takes the name of a Python file in this folder, and its options.
check() {
  local script=$root/scripts/cluster/$1 python=python3
  shift
  build_with_default_mpi
  [[ " $* " == *" --quick "* ]] || build_with_mpich
  python3 -c 'import h5py' 2>/dev/null || python=/usr/bin/python3
  exec "$python" -B "$script" "$@" "${builds[@]}"
}
