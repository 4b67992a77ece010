#include "reference/tensor/layout.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

constexpr std::string_view kLetters = "abcdefghi";
constexpr Dim kLargestBlock = 4096;

/// Other names for the axes a, b, c..., in that order.
constexpr std::string_view kAlphabets[] = {"x",   "nc",   "ncw",   "nchw", "ncdhw", "tnc",   "oi",
                                           "oiw", "oihw", "oidhw", "goiw", "goihw", "goidhw"};

bool is_upper(char c) { return std::isupper(static_cast<unsigned char>(c)) != 0; }
char lower(char c) { return static_cast<char>(std::tolower(static_cast<unsigned char>(c))); }

/// The letters before the first block size.
std::string_view outer_part(std::string_view tag) { return tag.substr(0, tag.find_first_of("0123456789")); }

std::string without_alias(std::string_view stated) {
  // Capitals mark blocked axes, but a tag of nothing else is only a way of writing: NHWC.
  std::string tag = std::ranges::all_of(stated, is_upper) ? folded(stated) : std::string(stated);
  const std::string outer = folded(outer_part(tag));
  for (const std::string_view alphabet : kAlphabets) {
    if (!std::ranges::is_permutation(alphabet, outer)) continue;
    for (char& letter : tag) {
      const size_t axis = alphabet.find(lower(letter));
      if (axis != std::string_view::npos) letter = static_cast<char>((is_upper(letter) ? 'A' : 'a') + axis);
    }
    break;
  }
  return tag;
}

std::vector<Layout::Block> parse_blocks(std::string_view text, Dim axes) {
  std::vector<Layout::Block> blocks;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    Dim size = 0;
    const char* const letter = std::from_chars(at, end, size).ptr;
    require(size >= 1 && size <= kLargestBlock && letter != end && *letter >= 'a' && *letter < 'a' + axes,
            "a block is a size from 1 to {} and then an axis's letter, as in aBcd8b", kLargestBlock);
    blocks.push_back({*letter - 'a', size});
    at = letter + 1;
  }
  return blocks;
}

void assign_strides(Layout& layout) {
  const std::string_view outer = outer_part(layout.tag);
  Dims block_of(outer.size(), 1);
  Dim stride = 1;
  for (const auto& [axis, size] : layout.blocks) {
    stride = checked_product(stride, size);
    block_of[axis] *= size;
  }
  layout.strides.resize(outer.size());
  for (auto letter = outer.rbegin(); letter != outer.rend(); ++letter) {
    const Dim axis = lower(*letter) - 'a';
    const bool blocked = std::ranges::count(layout.blocks, axis, &Layout::Block::axis) > 0;
    require(is_upper(*letter) == blocked, "exactly the axes with a block take a capital, as in aBcd8b");
    layout.strides[axis] = stride;
    stride = checked_product(stride, std::max<Dim>(1, ceil_div(layout.dims[axis], block_of[axis])));
  }
  layout.span = element_count(layout.dims) == 0 ? 0 : stride;
}

}  // namespace

Layout Layout::row_major(const Shape& shape) { return from_tag(kLetters.substr(0, shape.size()), shape); }

Layout Layout::from_tag(std::string_view tag, const Shape& shape, Dim groups) {
  if (folded(tag) == "any") {
    Layout layout = row_major(shape);
    layout.any = true;
    return layout;
  }
  return within(fmt::format("\"{}\"", tag), [&] {
    Layout layout{.tag = without_alias(tag), .dims = shape};
    const std::string outer = folded(outer_part(layout.tag));
    require(outer.size() == outer_part(layout.tag).size() &&
                std::ranges::is_permutation(outer, kLetters.substr(0, outer.size())),
            "not a layout; expected a tag such as acdb or aBcd8b, an alias such as nhwc, or any");
    if (groups > 0 && !shape.empty() && outer.size() == shape.size() + 1) {
      require(shape[0] % groups == 0, "the first axis of {} does not split into {} groups", shape, groups);
      layout.dims[0] /= groups;
      layout.dims.insert(layout.dims.begin(), groups);
    }
    require(outer.size() == layout.dims.size(), "names {} axes, but the shape {} has {}", outer.size(), shape,
            shape.size());
    layout.blocks = parse_blocks(std::string_view(layout.tag).substr(outer.size()), rank(layout.dims));
    assign_strides(layout);
    return layout;
  });
}

std::string with_axes_swapped(std::string tag, Dim axis) {
  for (char& letter : tag) {
    const Dim past = lower(letter) - 'a' - axis;
    if (past == 0 || past == 1) letter = static_cast<char>(letter + 1 - 2 * past);
  }
  return tag;
}

Layout Layout::from_strides(const Dims& strides, const Shape& shape) {
  require(strides.size() == shape.size(), "{} strides for the {} axes of {}", strides.size(), shape.size(),
          shape);
  std::vector<std::pair<Dim, Dim>> innermost_first;
  for (Dim axis = 0; axis < rank(shape); ++axis) {
    require(strides[axis] >= 0 && strides[axis] <= kMaxElements, "a stride must be from 0 to 2^40");
    if (shape[axis] > 1) innermost_first.emplace_back(strides[axis], shape[axis]);
  }
  std::ranges::sort(innermost_first);
  const bool empty = element_count(shape) == 0;
  Dim span = 1;
  for (const auto& [stride, size] : innermost_first) {
    require(empty || stride >= span, "strides {} make the axes of {} overlap", strides, shape);
    span += checked_product(stride, size - 1);
  }
  return {.dims = shape, .strides = strides, .span = empty ? 0 : span};
}

}  // namespace ulpbench
