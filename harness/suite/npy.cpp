#include "harness/suite/npy.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>

#include "harness/support/files.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Dim kMaxHeaderBytes = 65536;
/// As they follow the byte order in a header's descr.
constexpr std::string_view kItemTypes[] = {"f1", "f2", "f4", "f8", "i1", "i2", "i4", "i8",
                                           "u1", "u2", "u4", "u8", "b1", "V1", "V2"};

struct Header {
  std::string descr;
  char kind = 0;
  size_t item_bytes = 0;
  bool fortran_order = false;
  Shape shape;
};

/// What follows a key of the header, which is a Python dictionary.
std::string_view after_key(std::string_view text, std::string_view key) {
  const size_t colon = text.find(':', text.find(key));
  const size_t value = colon == std::string_view::npos ? colon : text.find_first_not_of(" \t\r\n", colon + 1);
  require(value != std::string_view::npos, "the header has no {}", key);
  return text.substr(value);
}

Shape parse_shape(std::string_view text) {
  require(text.starts_with('(') && text.find(')') != std::string_view::npos,
          "the header's shape is not a tuple");
  Shape shape;
  for (size_t at = text.find_first_not_of("(,L \t\r\n"); text[at] != ')';
       at = text.find_first_not_of(",L \t\r\n", at)) {
    const auto [end, error] = std::from_chars(&text[at], text.data() + text.size(), shape.emplace_back());
    require(error == std::errc(), "the header's shape is not a tuple of sizes");
    at = end - text.data();
  }
  validate_shape(shape);
  return shape;
}

Header parse_header(std::string_view text) {
  Header header;
  const std::string_view descr = after_key(text, "descr").substr(1);
  header.descr = descr.substr(0, descr.find_first_of("'\""));
  require(header.descr.size() == 3 && std::ranges::count(kItemTypes, header.descr.substr(1)) > 0,
          "its type '{:.20}' is not a plain float or integer", header.descr);
  header.kind = header.descr[1];
  header.item_bytes = header.descr[2] - '0';
  const std::string_view order = after_key(text, "fortran_order");
  header.fortran_order = order.starts_with("True");
  require(header.fortran_order || order.starts_with("False"),
          "the header's fortran_order is not True or False");
  header.shape = parse_shape(after_key(text, "shape"));
  return header;
}

/// Whether the file holds the bit patterns of a type that NumPy lacks, as ml_dtypes or a view saves them.
bool holds_bit_patterns(const Header& header, DType dtype) {
  if (dtype == DType::boolean) return header.item_bytes == 1 && (header.kind == 'b' || header.kind == 'u');
  if (traits(dtype).bits == 4) return header.kind == 'V' && header.item_bytes == 1;
  // ml_dtypes saves e5m2 as <f1 and its other one-byte types as <V1. A plain view is |V1.
  const bool opaque = header.kind == 'u' || (header.kind == 'f' && dtype == DType::f8_e5m2) ||
                      (header.kind == 'V' && (dtype != DType::f8_e5m2 || header.descr == "|V1"));
  return opaque && (dtype == DType::bf16 || dtype == DType::e8m0 || is_f8(dtype)) &&
         static_cast<int>(header.item_bytes) * 8 == traits(dtype).bits;
}

/// ml_dtypes gives each a byte, with the value in its low half.
Code four_bit_code(DType dtype, uint64_t byte) {
  require(byte <= 0x0f || (dtype == DType::s4 && byte >= 0xf8), "holds the byte 0x{:02x}, which is no {}",
          byte, name_of(dtype));
  return static_cast<Code>(byte & 0x0f);
}

/// For a message about a type that has no name in NumPy.
std::string_view origin_of(const Header& header) {
  if (header.descr == "<V1")
    return ", which is how ml_dtypes saves e4m3 and its other types of one byte, but e5m2";
  return header.descr == "<V2" ? ", which is how ml_dtypes saves bf16" : "";
}

/// Leaves the stream at the first element.
Header read_header(std::ifstream& stream, const std::filesystem::path& file, const Tensor& tensor) {
  require(stream.is_open(), "cannot be read: {}", std::strerror(errno));
  const auto read = [&](Dim count) {
    std::string bytes(count, '\0');
    require(static_cast<bool>(stream.read(bytes.data(), count)), "is not a .npy file, or is cut short");
    return bytes;
  };
  const std::string start = read(8);
  require(start.starts_with(kMagic), "is not a .npy file");
  require(start[6] >= 1 && start[6] <= 3, "is in .npy format {}, which is unknown", int{start[6]});
  uint32_t length = 0;
  const std::string length_bytes = read(start[6] == 1 ? 2 : 4);
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  require(length <= kMaxHeaderBytes, "its header is past the limit of {} bytes", kMaxHeaderBytes);
  Header header = parse_header(read(length));

  require(header.shape == tensor.shape, "has shape {}, but the tensor's is {}", header.shape, tensor.shape);
  const bool floats = header.kind == 'f' && header.item_bytes > 1;
  const bool integers = header.kind == 'i' || header.kind == 'u' || header.kind == 'b';
  require(floats || integers || holds_bit_patterns(header, tensor.dtype),
          "holds '{}'{}, but the tensor's dtype is {}", header.descr, origin_of(header),
          name_of(tensor.dtype));
  if (std::error_code absent; !is_regular_file(file, absent)) return header;
  const uintmax_t stored = std::filesystem::file_size(file) - static_cast<uintmax_t>(stream.tellg());
  const uintmax_t needed = element_count(header.shape) * header.item_bytes;
  require(stored == needed, "has {} bytes of data, but its header promises {}", stored, needed);
  return header;
}

double number_in(const Header& header, uint64_t item) {
  const size_t unused_bits = 64 - 8 * header.item_bytes;
  if (header.kind == 'i')
    return static_cast<double>(static_cast<int64_t>(item << unused_bits) >> unused_bits);
  if (header.kind != 'f') return static_cast<double>(item);
  if (header.item_bytes == 8) return std::bit_cast<double>(item);
  return decode(header.item_bytes == 4 ? DType::f32 : DType::f16, static_cast<Code>(item));
}

/// The row-major position of the file's element `index`.
Dim position_in_tensor(const Header& header, Dim index) {
  if (!header.fortran_order) return index;
  Dim position = 0;
  for (const Dim size : header.shape) {
    position = position * size + index % size;
    index /= size;
  }
  return position;
}

std::string header_bytes(std::string_view descr, const Shape& shape) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descr,
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr size_t kPreamble = 10;
  constexpr size_t kAlignment = 64;
  text.append(kAlignment - 1 - (kPreamble + text.size()) % kAlignment, ' ');
  text += '\n';
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(text.size() & 0xff) +
         static_cast<char>(text.size() >> 8) + text;
}

}  // namespace

Code encode_stated(DType dtype, double value) {
  const double rounded = round_to(dtype, value);
  const DTypeTraits& type = traits(dtype);
  bool fits = !std::isinf(rounded) || (std::isinf(value) && type.encoding == Encoding::ieee);
  if (type.encoding == Encoding::finite)
    fits = std::abs(value) < type.highest + ulp_at(dtype, type.highest) / 2;
  if (type.mantissa_bits == 0) fits = rounded == value || (dtype == DType::e8m0 && std::isnan(value));
  require(fits, "{} does not fit {}{}", value, type.name,
          dtype == DType::s64 ? ", whose values are limited to those of s32" : "");
  return encode(dtype, value);
}

void require_npy_matches(const std::filesystem::path& file, const Tensor& tensor) {
  within(shown_path(file), [&] {
    std::error_code absent;
    require(!is_other(file, absent), "is a pipe or a device, but a case's file is read more than once");
    std::ifstream stream(file, std::ios::binary);
    read_header(stream, file, tensor);
  });
}

bool holds_unsigned_bit_patterns(const std::filesystem::path& file, const Tensor& tensor) {
  std::ifstream stream(file, std::ios::binary);
  const Header header = read_header(stream, file, tensor);
  return header.kind == 'u' && tensor.dtype != DType::boolean && holds_bit_patterns(header, tensor.dtype);
}

Values read_npy(const std::filesystem::path& file, const Tensor& tensor, Inexact inexact) {
  return within(shown_path(file), [&] {
    std::ifstream stream(file, std::ios::binary);
    const Header header = read_header(stream, file, tensor);
    const bool same_bits = holds_bit_patterns(header, tensor.dtype) ||
                           (header.kind == 'f' && header.item_bytes == 4 && tensor.dtype == DType::f32);
    Values values{tensor.dtype, std::vector<Code>(element_count(tensor.shape))};
    const auto item_bytes = static_cast<std::streamsize>(header.item_bytes);
    for (Dim i = 0; i < values.size(); ++i) {
      std::array<char, 8> bytes{};
      require(stream.rdbuf()->sgetn(bytes.data(), item_bytes) == item_bytes, "is cut short");
      if (header.descr[0] == '>') std::reverse(bytes.begin(), bytes.begin() + item_bytes);
      const auto item = std::bit_cast<uint64_t>(bytes);
      Code& code = values.codes[position_in_tensor(header, i)];
      if (same_bits) {
        code = traits(tensor.dtype).bits == 4 ? four_bit_code(tensor.dtype, item) : static_cast<Code>(item);
        require(tensor.dtype != DType::boolean || inexact == Inexact::reject || code <= 1,
                "{} does not fit bool", code);
        continue;
      }
      const double number = number_in(header, item);
      // What no right output holds is a wrong result, and no wrong file.
      if (inexact == Inexact::reject && header.kind == 'i' && tensor.dtype == DType::s64) {
        code = encode(tensor.dtype, number);
        continue;
      }
      code = inexact == Inexact::reject && tensor.dtype == DType::f32 ? encode(tensor.dtype, number)
                                                                      : encode_stated(tensor.dtype, number);
      require(inexact == Inexact::round || tensor.dtype == DType::f32 || std::isnan(number) ||
                  decode(tensor.dtype, code) == number,
              "holds {}, which is not a value of {}; save the output after rounding it", number,
              name_of(tensor.dtype));
    }
    require(stream.rdbuf()->sgetc() == std::char_traits<char>::eof(),
            "has more data than its header promises");
    return values;
  });
}

std::string npy_bytes(const Shape& shape, const Values& values) {
  DType saved = values.dtype;
  if (!is_integer(saved) && saved != DType::f16) saved = DType::f32;
  if (saved == DType::s4) saved = DType::s8;
  if (saved == DType::u4) saved = DType::u8;
  const int item_bytes = traits(saved).bits / 8;
  char kind = is_integer(saved) ? (traits(saved).lowest < 0 ? 'i' : 'u') : 'f';
  // A wrong kernel's bool may be any byte, which NumPy would show as True.
  if (saved == DType::boolean && std::ranges::all_of(values.codes, [](Code code) { return code <= 1; }))
    kind = 'b';
  std::string bytes =
      header_bytes(fmt::format("{}{}{}", item_bytes == 1 ? '|' : '<', kind, item_bytes), shape);
  for (Dim i = 0; i < values.size(); ++i) {
    const Code code = saved == values.dtype ? values.codes[i] : encode(saved, values[i]);
    const int64_t item = static_cast<int32_t>(code);
    bytes.append(reinterpret_cast<const char*>(&item), item_bytes);
  }
  return bytes;
}

std::string npy_bytes(const Shape& shape, std::span<const double> values) {
  return header_bytes("<f8", shape).append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

}  // namespace ulpbench
