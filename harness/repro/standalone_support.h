// The fixed parts of a standalone program, as text.
#pragma once

#include <string_view>

namespace ulpbench {

constexpr std::string_view kStandaloneSupport = R"code(#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

extern "C" void omp_set_num_threads(int) __attribute__((weak));

// The problem runs twice: with each buffer ending at a guard page, and then starting at one.
// Whatever the library should not read holds another poison each time.
bool against_end;
unsigned char poison;
int faults;

struct Pages {
  unsigned char *begin, *data, *data_end, *end;
};
std::vector<Pages> buffers;

unsigned char* guarded(size_t bytes, size_t alignment) {
  const size_t guard = 1 << 20, page = sysconf(_SC_PAGESIZE), usable = (bytes + page - 1) / page * page;
  auto* begin = (unsigned char*)mmap(nullptr, usable + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  begin += guard;
  mprotect(begin, usable, PROT_READ | PROT_WRITE);
  std::memset(begin, poison, usable);
  unsigned char* data =
      against_end ? begin + usable - (bytes + alignment - 1) / alignment * alignment : begin;
  buffers.push_back({begin, data, data + bytes, begin + usable});
  return data;
}

unsigned char* scratch(size_t bytes) { return guarded(bytes, 64); }

void from_hex(unsigned char* bytes, const char* digits) {
  const auto value = [](char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; };
  for (; *digits; digits += 2) *bytes++ = value(digits[0]) * 16 + value(digits[1]);
}

struct Tensor {
  const char* name;
  int bits;
  std::string map;  // A letter for each place in memory: x an element, . a gap, 0 padding.
  unsigned char* data;
  std::vector<uint32_t> before;

  Tensor(const char* name, int bits, std::string map)
      : name(name),
        bits(bits),
        map(map),
        data(guarded((map.size() * bits + 7) / 8, (bits + 7) / 8)) {
    for (size_t i = 0; i < map.size(); ++i) {
      if (map[i] == '0') put(i, 0);
      before.push_back(code(i));
    }
  }
  uint32_t code(size_t i) const {
    uint32_t code = 0;
    std::memcpy(&code, data + i * bits / 8, (bits + 7) / 8);
    return bits == 4 ? code >> i % 2 * 4 & 15 : code;
  }
  void put(size_t i, uint32_t code) {
    if (bits == 4) code = i % 2 ? (data[i / 2] & 15) | code << 4 : (data[i / 2] & 240) | (code & 15);
    std::memcpy(data + i * bits / 8, &code, (bits + 7) / 8);
  }
  // The elements in the order of memory; f16, bf16 and f8 as their bits.
  template <class T>
  void fill(const std::vector<T>& elements) {
    for (size_t i = 0, next = 0; i < map.size(); ++i) {
      if (map[i] != 'x') continue;
      uint32_t bits_of_element = 0;
      std::memcpy(&bits_of_element, &elements[next++], sizeof(T));
      put(i, bits_of_element);
      before[i] = code(i);
    }
  }
  template <class T>
  void fill_from_hex(const char* digits) {
    std::vector<T> elements(std::strlen(digits) / 2 / sizeof(T));
    from_hex((unsigned char*)elements.data(), digits);
    fill(elements);
  }
};

struct Expected {
  size_t offset;
  double value, lowest, highest;
};

template <class Decode>
void expect(const Tensor& y, Decode decode, const std::vector<Expected>& elements) {
  for (const Expected& each : elements) {
    const double actual = decode(y.code(each.offset));
    if (std::isnan(each.value) ? std::isnan(actual) : actual >= each.lowest && actual <= each.highest)
      continue;
    if (++faults > 20) continue;
    std::printf("%s at offset %zu: expected %.9g, actual %.9g%s\n", y.name, each.offset, each.value,
                actual,
                y.code(each.offset) == y.before[each.offset] ? " (as before the call)" : "");
  }
}
)code";

/// For faults of memory rather than of values.
constexpr std::string_view kStandaloneMemoryChecks = R"code(
void expect_untouched(const Tensor& tensor, bool is_written) {
  for (size_t i = 0; i < tensor.map.size(); ++i) {
    if ((is_written && tensor.map[i] == 'x') || tensor.code(i) == tensor.before[i] || ++faults > 20) continue;
    std::printf("%s at offset %zu must not change, but went from %#x to %#x\n", tensor.name, i,
      tensor.before[i], tensor.code(i));
  }
}

void expect_no_write_outside_buffers() {
  const auto is_poison = [](unsigned char byte) { return byte == poison; };
  for (const Pages& pages : buffers) {
    if (std::all_of(pages.begin, pages.data, is_poison) && std::all_of(pages.data_end, pages.end, is_poison))
      continue;
    std::printf("memory beside a buffer of %zu bytes was written\n", size_t(pages.data_end - pages.data));
    ++faults;
  }
}
)code";

/// For outputs of f16, bf16 and f8.
constexpr std::string_view kStandaloneSmallFloats = R"code(
double small_float(uint32_t code, int bits, int mantissa_bits, bool has_infinity) {
  const int top = (1 << (bits - 1 - mantissa_bits)) - 1, exponent = code >> mantissa_bits & top;
  const int unit = 1 << mantissa_bits, mantissa = code & (unit - 1);
  double value =
      std::ldexp(exponent ? unit + mantissa : mantissa, std::max(exponent, 1) - top / 2 - mantissa_bits);
  if (exponent == top && (has_infinity || mantissa == unit - 1)) value = mantissa ? NAN : INFINITY;
  return code >> (bits - 1) ? -value : value;
}
)code";

}  // namespace ulpbench
