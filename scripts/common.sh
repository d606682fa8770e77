# shellcheck shell=bash
# What the other scripts share. Everything is said on standard error, so that results can be piped.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${BELLFIT_BUILD_DIR:-$root/build}

has_header() {
  if command -v "${CXX:-c++}" >/dev/null; then
    echo "#if !__has_include(<$1>)"$'\n#error\n#endif' | "${CXX:-c++}" -E -x c++ - &>/dev/null
  else
    [[ -e /usr/include/$1 ]]
  fi
}

# Each argument is PACKAGE:PROGRAM, PACKAGE:HEADER or PACKAGE:/FILE. Installs the packages that lack theirs.
require() {
  local need missing=() as_root=()
  for need in "$@"; do
    case ${need#*:} in
      /*) [[ -e ${need#*:} ]] ;;
      *.h | *.hpp) has_header "${need#*:}" ;;
      *) command -v "${need#*:}" >/dev/null ;;
    esac || missing+=("${need%%:*}")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-apt-get}" >/dev/null; then
    echo "bellfit needs these packages, by their Debian names: ${missing[*]}. Install them and run this again." >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq </dev/null >&2 || echo "Trying with the package lists as they are" >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    "${missing[@]}" </dev/null >&2
}

require_build_packages() {
  require "g++:${CXX:-c++}" make:make cmake:cmake doctest-dev:doctest/doctest.h libcli11-dev:CLI/CLI.hpp \
    libfmt-dev:fmt/format.h librandom123-dev:Random123/philox.h nlohmann-json3-dev:nlohmann/json.hpp \
    libtomlplusplus-dev:toml++/toml.h zlib1g-dev:zlib.h
  # The CUDA Toolkit brings its own Thrust.
  if [[ $* == *BELLFIT_CUDA=OFF* ]] || ! PATH=$PATH:/usr/local/cuda/bin command -v "${CUDACXX:-nvcc}" >/dev/null; then
    require libthrust-dev:thrust/version.h
  fi
}

require_mpi() {
  require openmpi-bin:mpirun "libopenmpi-dev:/usr/lib/$(uname -m)-linux-gnu/pkgconfig/ompi.pc"
}

llvm=/usr/lib/llvm-14  # Other versions of clang-format lay code out differently.

require_linters() {
  require clang-format-14:clang-format-14 clang-tidy-14:clang-tidy-14 libomp-14-dev:$llvm/lib/libomp.so \
    shellcheck:shellcheck git:git
}

require_fuzzer() {
  require clang-14:clang++-14 libomp-14-dev:$llvm/lib/libomp.so \
    libclang-rt-14-dev:$llvm/lib/clang/14.0.6/include/fuzzer/FuzzedDataProvider.h
}

# The arguments are options for CMake.
configure() {
  if (($#)) || [[ ! -e $build/compile_commands.json || $root/scripts/common.sh -nt $build/compile_commands.json ]]; then
    require_build_packages "$@"
    cmake -S "$root" -B "$build" -DBELLFIT_UNITY=ON "$@" >&2
  fi
}

build_target() {
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$1" </dev/null >&2
}

require_python_headers() {
  require python3:python3
  python3 -c 'import ensurepip' 2>/dev/null || require python3-venv:ensurepip
  require "python3-dev:$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
}

# Makes $python, in a virtual environment that has scripts/requirements.txt.
require_python() {
  python=$root/build/python/bin/python
  cmp -s "$root"/{scripts,build/python}/requirements.txt && return
  require_python_headers
  python3 -m venv "$root/build/python"
  "$python" -m pip install --quiet --disable-pip-version-check -r "$root/scripts/requirements.txt" >&2
  cp "$root/scripts/requirements.txt" "$root/build/python"
}
