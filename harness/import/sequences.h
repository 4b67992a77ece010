// The primitives over sequences. Both throw InvalidInput.
#pragma once

#include "harness/import/draft.h"

namespace ulpbench::importing {

void translate_cells(Draft& draft);
void translate_attention(Draft& draft);

}  // namespace ulpbench::importing
