// What oneDNN's maintainers ask of a report.
#pragma once

#include "kernels/onednn/description.h"

namespace ulpbench::onednn {

/// The library's verbose lines for creating these primitives, as far as it gets.
std::string verbose_lines(const std::vector<Description>& descriptions, const dnnl::engine& engine);

/// What its documentation rules out, though it creates the primitive.
std::vector<std::string> broken_restrictions(const Problem& problem);

}  // namespace ulpbench::onednn
