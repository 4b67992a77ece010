#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ulpbench {

/// The levels that --isa can cap at, oldest first within each architecture.
enum class Isa : uint8_t { sse4, avx, avx2, avx2_vnni, avx512, avx512_vnni, avx512_bf16, amx, neon };

std::string_view name_of(Isa isa);

/// Throws InvalidInput.
Isa parse_isa(std::string_view name);

/// What this CPU has, oldest first.
std::vector<Isa> available_isas();
std::vector<std::string_view> available_isa_names();

}  // namespace ulpbench
