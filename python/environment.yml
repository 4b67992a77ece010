# What builds, lints and tests the Python package. The scripts create it under build/.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - nanobind
  - scikit-build-core
  - numpy
  - ml_dtypes
  - pytorch=*=cpu*
  - pytest
  - pytest-xdist
  - mypy
  - ruff
