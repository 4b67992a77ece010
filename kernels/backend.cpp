#include "kernels/backend.h"

#include "kernels/onednn/onednn.h"
#include "kernels/openmp/openmp.h"

namespace ulpbench {

BackendEntries built_in_backends() {
  return {
      {"onednn", onednn::create_backend, onednn::has_layer, true},
      {"openmp", openmp::create_backend, openmp::has_layer, true},
  };
}

}  // namespace ulpbench
