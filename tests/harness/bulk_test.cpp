// Threads share the passes over a large tensor, and nothing may be lost where their parts meet.
#include "harness/run/bulk.h"

#include <cmath>

#include "harness/run/other_data.h"
#include "harness/run/placed_problem.h"
#include "tests/support.h"

namespace ulpbench::testing {

BOOST_AUTO_TEST_SUITE(bulk_test)

BOOST_AUTO_TEST_CASE(every_byte_counts) {
  constexpr size_t kMebibyte = size_t{1} << 20;
  std::vector<std::byte> bytes(5 * kMebibyte + 4);
  const std::span<std::byte> inner = std::span(bytes).subspan(1, bytes.size() - 2);
  fill_bytes(inner, std::byte{7});
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  BOOST_TEST((text == '\0' + std::string(inner.size(), 7) + '\0'));
  const Digest digest = digest_of_bytes(inner);
  std::vector<std::byte> copy(inner.size());
  copy_bytes(inner, copy.data());
  BOOST_TEST((std::ranges::equal(inner, copy) && digest_of_bytes(copy) == digest));
  for (const size_t place : {size_t{0}, 3 * kMebibyte - 1, 3 * kMebibyte, copy.size() - 1}) {
    copy[place] = std::byte{6};
    BOOST_TEST(digest_of_bytes(copy) != digest, place);
    copy[place] = std::byte{7};
  }
}

BOOST_AUTO_TEST_CASE(other_data_moves_each_finite_value_to_the_next) {
  constexpr Dim kCount = 1'600'000;
  const Case test = parse_case(R"({"layer": "relu", "inputs": [{"shape": [1600000]}]})");
  const Code no_number = encode(DType::f32, NAN);
  const Dims finite = {3, 4, 399'999, 400'000, 1'500'007};
  Values values{DType::f32, std::vector(kCount, no_number)};
  Values expected = values;
  for (size_t i = 0; i < finite.size(); ++i) {
    values.codes[finite[i]] = encode(DType::f32, 4.0 * static_cast<double>(i));
    expected.codes[finite[(i + 1) % finite.size()]] = encode(DType::f32, 3.0 * static_cast<double>(i));
  }
  BOOST_TEST((other_data(test.problem(), test.problem().input(0), values) == expected));
}

BOOST_AUTO_TEST_CASE(a_changed_input_is_named_and_mended_in_any_layout) {
  for (const char* form : {R"("dtype": "f32")", R"("layout": "nhwc")", R"("layout": "nChw8c")",
                           R"("dtype": "bf16")", R"("dtype": "s4")"}) {
    BOOST_TEST_CONTEXT(form) {
      const Case test = parse_case(
          fmt::format(R"({{"layer": "reorder", "inputs": [{{"shape": [1, 3, 2, 2], {}}}]}})", form));
      const ValuesByName inputs = test.input_values(0);
      PlacedProblem placed(test.problem(), inputs, kAgainstEnd, nullptr);
      BOOST_TEST(!placed.find_damage());
      *placed.problem().input(0).data ^= std::byte{1};
      BOOST_TEST(contains(placed.find_damage().value().message, "changed its input: element 0 of input_0"));
      BOOST_TEST(!placed.find_damage());
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
