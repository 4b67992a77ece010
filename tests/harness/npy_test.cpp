#include "harness/suite/npy.h"

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

using namespace std::string_literals;

/// A file as NumPy's format description has it.
std::string npy_file(std::string_view descr, std::string_view shape, const std::string& data,
                     bool fortran = false, char version = 1) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", descr,
                                         fortran ? "True" : "False", shape);
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

struct Reader : Sandbox {
  [[nodiscard]] std::string numbers(const std::string& bytes, const Shape& shape, DType dtype,
                                    Inexact inexact = Inexact::round) const {
    write("x.npy", bytes);
    std::vector<double> result;
    const std::string rejection = rejection_of([&] {
      const Values values = read_npy(path("x.npy"), {.shape = shape, .dtype = dtype}, inexact);
      for (Dim i = 0; i < values.size(); ++i) result.push_back(values[i]);
    });
    return rejection == "(accepted)" ? fmt::format("{}", fmt::join(result, " ")) : rejection;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(npy_test, Reader)

BOOST_AUTO_TEST_CASE(every_order_width_and_version_reads_the_same) {
  BOOST_TEST(numbers(npy_file("<f4", "(1,)", "\0\0\xc0\x3f"s), {1}, DType::f32) == "1.5");
  BOOST_TEST(numbers(npy_file(">f4", "(1,)", "\x3f\xc0\0\0"s, false, 2), {1}, DType::f32) == "1.5");
  BOOST_TEST(numbers(npy_file("<f8", "()", "\0\0\0\0\0\0\xf8\x3f"s), {}, DType::f32) == "1.5");
  std::string tabbed = npy_file("|u1", "(2,\t2)", "\1\3\2\4"s, true);
  tabbed[tabbed.find(" True")] = '\t';
  BOOST_TEST(numbers(tabbed, {2, 2}, DType::u8) == "1 2 3 4");
  BOOST_TEST(numbers(npy_file("<f1", "(1,)", "<"), {1}, DType::f8_e5m2) == "1");
  BOOST_TEST(contains(numbers(npy_file("<f1", "(1,)", "<"), {1}, DType::f8_e4m3), "holds '<f1'"));
  BOOST_TEST(numbers(npy_file("<f2", "(1,)", "\0\x3e"s), {1}, DType::f16) == "1.5");
  BOOST_TEST(numbers(npy_file("<V2", "(1,)", "\xc0\x3f"s), {1}, DType::bf16) == "1.5");
  BOOST_TEST(numbers(npy_file(">i2", "(1,)", "\xff\xfe"s), {1}, DType::s4) == "-2");
  BOOST_TEST(numbers(npy_file("|u1", "(2, 3)", "\1\4\2\5\3\6"s, true), {2, 3}, DType::u8) == "1 2 3 4 5 6");
}

BOOST_AUTO_TEST_CASE(a_file_that_does_not_fit_says_why) {
  BOOST_TEST(contains(numbers(npy_file("<f4", "(2,)", "12345678"), {1, 2}, DType::f32),
                      "has shape [2], but the tensor's is [1, 2]"));
  BOOST_TEST(contains(numbers(npy_file("<f4", "(2,)", "1234"), {2}, DType::f32),
                      "has 4 bytes of data, but its header promises 8"));
  BOOST_TEST(contains(numbers(npy_file("<V2", "(1,)", "12"), {1}, DType::f32),
                      "saves bf16, but the tensor's dtype is f32"));
  BOOST_TEST(contains(numbers(npy_file("<c8", "(1,)", "12345678"), {1}, DType::f32),
                      "not a plain float or integer"));
  BOOST_TEST(contains(numbers(npy_file("|u1", "(1,)", "\x10"), {1}, DType::u4), "16 does not fit u4"));
  BOOST_TEST(contains(numbers(npy_file("<f4", "(1,)", "\1\0\xc0\x3f"s), {1}, DType::bf16, Inexact::reject),
                      "is not a value of bf16"));
}

BOOST_AUTO_TEST_CASE(a_file_cut_anywhere_is_refused) {
  const std::string whole = npy_file("<f4", "(1,)", "1234");
  for (size_t size = 0; size < whole.size(); ++size)
    BOOST_TEST(contains(numbers(whole.substr(0, size), {1}, DType::f32), "x.npy: "));
}

BOOST_AUTO_TEST_CASE(every_type_is_written_as_one_that_numpy_has) {
  const std::array<std::string_view, kDTypes.size()> saved_as = {"<f4", "<f2", "<f4", "<f4", "<f4", "<i4",
                                                                 "|i1", "|u1", "|i1", "|u1", "|b1", "<i8",
                                                                 "<f4", "<f4", "<f4", "<f4"};
  for (const DTypeTraits& type : kDTypes) {
    const Values values{type.dtype, {encode(type.dtype, type.lowest), encode(type.dtype, type.highest)}};
    const std::string bytes = npy_bytes({2}, values);
    BOOST_TEST(contains(bytes, fmt::format("'descr': '{}', 'fortran_order': False, 'shape': (2,)",
                                           saved_as[static_cast<size_t>(type.dtype)])));
    BOOST_TEST(bytes.find('\n') % 64 == 63);
    BOOST_TEST(numbers(bytes, {2}, type.dtype, Inexact::reject) ==
               fmt::format("{} {}", type.lowest, type.highest));
  }
}

BOOST_AUTO_TEST_CASE(integers_and_the_types_of_ml_dtypes_are_read_for_what_they_are) {
  BOOST_TEST(numbers(npy_file("<i8", "(1,)", "\xfd\xff\xff\xff\xff\xff\xff\xff"), {1}, DType::f32) == "-3");
  BOOST_TEST(numbers(npy_file("<i2", "(1,)", "\3\0"s), {1}, DType::bf16) == "3");
  BOOST_TEST(numbers(npy_file("<V1", "(3,)", "\x08\x0f\x07"), {3}, DType::s4) == "-8 -1 7");
  BOOST_TEST(numbers(npy_file("<V1", "(1,)", "\x0f"), {1}, DType::u4) == "15");
  BOOST_TEST(contains(numbers(npy_file("<V1", "(1,)", "8"), {1}, DType::s4), "0x38, which is no s4"));
  BOOST_TEST(numbers(npy_file("<V1", "(1,)", "8"), {1}, DType::f8_e4m3) == "1");
  BOOST_TEST(
      contains(numbers(npy_file("<V1", "(1,)", "8"), {1}, DType::f8_e5m2), "how ml_dtypes saves e4m3"));
}

BOOST_AUTO_TEST_CASE(unsigned_integers_are_never_taken_for_bits_without_a_word) {
  BOOST_TEST(numbers(npy_file("<u2", "(1,)", "\xc0\x3f"), {1}, DType::bf16) == "1.5");
  write("s.json", R"({"layer": "relu", "inputs": [{"shape": [1], "dtype": "bf16", "file": "x.npy"}]})");
  BOOST_TEST(
      contains(shell("ulpbench run s.json --no-timing --no-save").out, "read as the bit patterns of bf16"));
}

BOOST_AUTO_TEST_CASE(check_reads_a_pipe) {
  write("m.json", R"({"layer": "neg", "inputs": [{"shape": [1], "values": [-1.5]}]})");
  write("y.npy", npy_file("<f4", "(1,)", "\0\0\xc0\x3f"s));
  BOOST_TEST(shell("cat y.npy | ulpbench check m.json /dev/stdin").status == 0);
  BOOST_TEST(
      contains(shell("cat y.npy y.npy | ulpbench check m.json /dev/stdin").err, "more data than its header"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
