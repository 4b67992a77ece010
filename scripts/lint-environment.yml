channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22
  - clang-22
  - llvm-openmp
  - shellcheck
  - actionlint
