#include "kernels/isa.h"

#include <array>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

constexpr std::array<std::string_view, 9> kNames = {
    "sse4", "avx", "avx2", "avx2_vnni", "avx512", "avx512_vnni", "avx512_bf16", "amx", "neon"};

}  // namespace

std::string_view name_of(Isa isa) { return kNames[static_cast<size_t>(isa)]; }

Isa parse_isa(std::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (folded(kNames[i]) == folded(name)) return static_cast<Isa>(i);
  }
  reject_unknown("instruction set", name, {kNames.begin(), kNames.end()});
}

std::vector<Isa> available_isas() {
  std::vector<Isa> isas;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2")) isas.push_back(Isa::sse4);
  if (__builtin_cpu_supports("avx")) isas.push_back(Isa::avx);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) isas.push_back(Isa::avx2);
  if (__builtin_cpu_supports("avxvnni")) isas.push_back(Isa::avx2_vnni);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) isas.push_back(Isa::avx512);
  if (__builtin_cpu_supports("avx512vnni")) isas.push_back(Isa::avx512_vnni);
  if (__builtin_cpu_supports("avx512bf16")) isas.push_back(Isa::avx512_bf16);
  if (__builtin_cpu_supports("amx-tile")) isas.push_back(Isa::amx);
#elif defined(__aarch64__)
  isas.push_back(Isa::neon);
#endif
  return isas;
}

std::vector<std::string_view> available_isa_names() {
  std::vector<std::string_view> names;
  for (const Isa isa : available_isas()) names.push_back(name_of(isa));
  return names;
}

}  // namespace ulpbench
