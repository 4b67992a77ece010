# A second oneDNN for the tests of --onednn-library. It has a fault that the pinned one has lost.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - onednn=3.11.1=omp*
