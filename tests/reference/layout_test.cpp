#include <numeric>

#include "harness/run/storage.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// The buffer, when the elements are 1, 2, 3... in logical order and the rest is 0.
std::string memory_of(const Shape& shape, const Layout& layout, DType dtype = DType::u8) {
  Tensor tensor{"x", shape, dtype, layout};
  std::vector<uint8_t> bytes(tensor.bytes());
  tensor.data = reinterpret_cast<std::byte*>(bytes.data());
  Values values{dtype, std::vector<Code>(element_count(shape))};
  std::iota(values.codes.begin(), values.codes.end(), 1);
  store_values(values, tensor);
  BOOST_TEST((load_values(tensor) == values));
  return fmt::format("{:x}", fmt::join(bytes, " "));
}

std::string memory_of(const Shape& shape, std::string_view tag, Dim groups = 0) {
  return memory_of(shape, Layout::from_tag(tag, shape, groups));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(layout_test)

BOOST_AUTO_TEST_CASE(elements_lie_where_the_tag_says) {
  BOOST_TEST(memory_of({2, 3}, "ab") == "1 2 3 4 5 6");
  BOOST_TEST(memory_of({2, 3}, "ba") == "1 4 2 5 3 6");
  BOOST_TEST(memory_of({1, 2, 1, 3}, "nhwc") == "1 4 2 5 3 6");
  BOOST_TEST(memory_of({1, 3, 2}, "aBc2b") == "1 3 2 4 5 0 6 0");
  BOOST_TEST(memory_of({2, 4}, "AB2b2a2b") == "1 2 5 6 3 4 7 8");
  BOOST_TEST(memory_of({4, 1, 2}, "dcba", 2) == "1 5 3 7 2 6 4 8");
  BOOST_TEST(memory_of({2, 2}, Layout::from_strides({5, 2}, {2, 2})) == "1 0 2 0 0 3 0 4");
  BOOST_TEST(memory_of({3}, Layout::row_major({3}), DType::u4) == "21 3");
}

BOOST_AUTO_TEST_CASE(every_order_of_long_axes_is_stored_by_its_strides) {
  const Shape shape = {2, 19, 1, 35};
  std::string tag = "abcd";
  do {
    const Layout layout = Layout::from_tag(tag, shape);
    std::vector<uint16_t> memory(layout.span);
    const Tensor tensor{"x", shape, DType::f16, layout, reinterpret_cast<std::byte*>(memory.data())};
    Values values{tensor.dtype, std::vector<Code>(memory.size())};
    std::iota(values.codes.begin(), values.codes.end(), 1);
    store_values(values, tensor);
    std::vector<Code> found;
    for (Dim i = 0; i < values.size(); ++i) {
      const naive::Index index = naive::index_of(i, shape);
      found.push_back(
          memory[std::inner_product(layout.strides.begin(), layout.strides.end(), index.begin(), Dim{0})]);
    }
    BOOST_TEST((found == values.codes && load_values(tensor) == values), tag);
    ++memory.back();
    BOOST_TEST((load_values(tensor) != values), tag);
  } while (std::ranges::next_permutation(tag).found);
}

BOOST_AUTO_TEST_CASE(a_run_of_one_scale_ends_with_its_block) {
  const Case test = parse_case(R"({"layer": "relu", "inputs": [{"shape": [6, 10, 7], "dtype": "s8",
      "quant": {"block": [4, 3, 7], "scale": {"values": [1, 2, 3, 4, 5, 6, 7, 8]}}}], "outputs": [{"dtype": "f32"}]})");
  const ValuesByName values = test.input_values(0);
  const auto scale = naive::QuantParameter::scale_of(test.problem().input(0), values);
  constexpr Dim kElements = 420;
  for (Dim first = 0; first < kElements; ++first) {
    for (Dim step = 1; step < 150; ++step) {
      Dim alike = 1;
      while (first + alike * step < kElements && scale[first + alike * step] == scale[first]) ++alike;
      const Dim claimed = std::min(scale.alike_from(first, step), ceil_div(kElements - first, step));
      const bool is_along_an_axis = step == 1 || step == 7 || step == 70;
      if (is_along_an_axis ? claimed != alike : claimed > alike)
        BOOST_FAIL("from " << first << " by " << step);
    }
  }
  BOOST_TEST(scale.alike_from(0, 70) == 4);
}

BOOST_AUTO_TEST_CASE(aliases_are_onednns) {
  for (const auto& [alias, tag] : {std::pair{"nchw", "abcd"},
                                   {"NHWC", "acdb"},
                                   {"ohwi", "acdb"},
                                   {"hwio", "cdba"},
                                   {"nChw8c", "aBcd8b"},
                                   {"OIhw4i16o4i", "ABcd4b16a4b"},
                                   {"hwigo", "decab"}}) {
    BOOST_TEST(Layout::from_tag(alias, {2, 3, 4, 5}, 2).tag == tag);
  }
}

BOOST_AUTO_TEST_CASE(malformed_tags_are_refused) {
  for (const char* tag :
       {"", "a", "aa", "ac", "a_b", "aB", "ab8b", "aB8", "aB0b", "aB8c", "aB99999999999999999999b", "é"}) {
    BOOST_CHECK_THROW(Layout::from_tag(tag, {2, 3}), InvalidInput);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
