# shellcheck shell=bash
# Shared by the scripts beside it: chooses a toolchain, installs it, and builds with it.
#   ULPBENCH_TOOLCHAIN=pinned   environment.yml, in build/env; the default if micromamba, mamba or conda is there
#   ULPBENCH_TOOLCHAIN=system   Debian's packages
#   ULPBENCH_WERROR=ON          warnings are errors

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
system_libraries=(libdnnl-dev libhwy-dev libbenchmark-dev libcli11-dev nlohmann-json3-dev libfmt-dev
  libpugixml-dev libxxhash-dev libboost-test-dev libonnx-dev libprotobuf-dev)
system_packages=(g++ cmake ninja-build ccache "${system_libraries[@]}")

say() { echo "ulpbench: $*" >&2; }

die() {
  say "$@"
  exit 2
}

conda_program() { type -P micromamba || type -P mamba || type -P conda; }

find_nvcc() { type -P "${CUDACXX:-nvcc}" || { [[ -z ${CUDACXX:-} ]] && type -P /usr/local/cuda/bin/nvcc; }; }

# create_environment FILE FOLDER: does nothing if FOLDER was made from this FILE.
create_environment() {
  local file=$1 folder=$2 program
  mkdir -p "$root/build"
  (
    flock 8 # Several commands may want the same one.
    [[ -f $folder/made-from.yml && $(<"$file") == "$(<"$folder/made-from.yml")" ]] && exit
    program=$(conda_program) || die "${file#"$root"/} needs micromamba, mamba or conda on PATH"
    say "creating ${folder#"$root"/} from ${file#"$root"/} with ${program##*/}"
    rm -rf "$folder"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$program" env create --quiet --prefix "$folder" --file "$file" >&2 ||
      die "could not create the environment; ULPBENCH_TOOLCHAIN=system uses Debian's packages instead"
    cp "$file" "$folder/made-from.yml"
  ) 8>"$root/build/environment-lock" || exit
}

install_packages() {
  local missing=() as_root=() package installed
  type -P apt-get >/dev/null ||
    die "install micromamba, mamba or conda; or install your system's equivalents of these and use" \
      "plain cmake: $*"
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    type -P sudo >/dev/null || die "install micromamba, or run as root: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with apt: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying the package lists as they are"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >&2 || die "apt could not install: ${missing[*]}"
}

# Sets toolchain, tools (the folder of cmake, ctest and ninja) and build_dir.
choose_toolchain() {
  toolchain=${ULPBENCH_TOOLCHAIN:-}
  if [[ -z $toolchain ]]; then
    toolchain=system
    if conda_program >/dev/null || [[ -f $root/build/env/made-from.yml ]]; then toolchain=pinned; fi
  fi
  case $toolchain in
    pinned) tools=$root/build/env/bin ;;
    system) tools=/usr/bin ;;
    *) die "ULPBENCH_TOOLCHAIN must be pinned or system, not '$toolchain'" ;;
  esac
  build_dir=$root/build/$toolchain
}

# build_wheel: leaves the Python package's wheel in build/python/wheel, and installed in build/python-env.
build_wheel() {
  create_environment "$root/environment.yml" "$root/build/env"
  create_environment "$root/python/environment.yml" "$root/build/python-env"
  (
    local pip=("$root/build/python-env/bin/python" -m pip --quiet --disable-pip-version-check) pinned=$root/build/env
    unset CPPFLAGS CXXFLAGS LDFLAGS
    export CXX=$pinned/bin/g++ CMAKE_PREFIX_PATH=$pinned CMAKE_CXX_COMPILER_LAUNCHER=ccache
    say "building the wheel"
    rm -rf "$root/build/python/wheel"
    PATH=$pinned/bin:$PATH CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) "${pip[@]}" wheel "$root" --no-build-isolation --no-deps --no-index \
      --wheel-dir "$root/build/python/wheel" -C build-dir="$root/build/python/cmake" \
      -C cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR="${ULPBENCH_WERROR:-OFF}" >&2 || die "the wheel's build failed"
    "${pip[@]}" install --root-user-action ignore --no-deps --no-index --force-reinstall "$root"/build/python/wheel/*.whl >&2
  )
}

# build TARGET: installs and builds whatever is missing. Only stderr is written to.
build() {
  choose_toolchain
  mkdir -p "$root/build"
  (
    flock 9 # Several commands may start at once.
    # An activated conda environment would inject its own compiler flags.
    unset CPPFLAGS CXXFLAGS LDFLAGS CMAKE_PREFIX_PATH
    export PATH=$tools:$PATH
    if [[ $toolchain == pinned ]]; then
      create_environment "$root/environment.yml" "$root/build/env"
    else
      install_packages "${system_packages[@]}"
    fi
    if [[ ! -f $build_dir/build.ninja || -n ${ULPBENCH_WERROR:-} ]]; then
      cmake -S "$root" --preset "$toolchain" --log-level=WARNING \
        -DCMAKE_COMPILE_WARNING_AS_ERROR="${ULPBENCH_WERROR:-OFF}" >&2 || die "cmake failed"
    fi
    if [[ $(ninja -C "$build_dir" -n "$1" 2>&1) != *"no work to do"* ]]; then
      say "building with the $toolchain toolchain"
      ninja -C "$build_dir" -j "$(nproc)" "$1" >&2 || die "the build failed"
    fi
    # Someone's own build in a folder of that name is left alone.
    if [[ -L $root/build/release || ! -e $root/build/release ]]; then ln -sfT "$toolchain" "$root/build/release"; fi
  ) 9>"$root/build/lock" </dev/null
}
