# The pinned toolchain. scripts/ulpbench creates it under build/.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=15
  - cmake=4.4
  - ninja=1.13
  - ccache=4
  - patchelf
  - onednn=3.13.*=omp*
  - libhwy=1.4
  - benchmark=1.9
  - cli11=2.7
  - nlohmann_json=3.12
  - fmt=12
  - pugixml=1.15
  - xxhash=0.8
  - libonnx=1.22
  - libboost-devel=1.91
