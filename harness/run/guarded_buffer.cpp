#include "harness/run/guarded_buffer.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "harness/run/bulk.h"
#include "reference/support/pages.h"

namespace ulpbench {
namespace {

std::set<const GuardedBuffer*> live_buffers;

/// The mappings of earlier buffers, by the bytes of their pages and of the whole. A kernel's next preparation
/// needs the same again, and new pages cost more than a call of most kernels.
std::multimap<std::pair<size_t, size_t>, std::byte*> spare_mappings;

/// Null if there is none. The others then go too, so that they never add to the most memory in use.
std::byte* take_spare_mapping(size_t usable, size_t whole) {
  if (const auto spare = spare_mappings.extract({usable, whole})) return spare.mapped();
  for (const auto& [sizes, address] : std::exchange(spare_mappings, {})) munmap(address, sizes.second);
  return nullptr;
}

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

GuardedBuffer::GuardedBuffer(std::string name, size_t bytes, size_t alignment, Placement placement,
                             bool writes_all)
    : name_(std::move(name)), poison_(placement.poison) {
  // Only a graph has so many buffers, and each of its nodes has run alone between the widest guards.
  constexpr size_t kMostWithWideGuards = 128;  // More would exhaust a limit on address space.
  constexpr size_t kMostWithGuards = 16'000;   // Each takes up to 3 of Linux's 65,530 mappings.
  // Wide enough to catch an index that is off by a row or a plane.
  constexpr size_t kWideGuardBytes = size_t{1} << 20;
  constexpr size_t kCacheLine = 64;
  if (live_buffers.size() < kMostWithGuards) {
    map(bytes, live_buffers.size() < kMostWithWideGuards ? kWideGuardBytes : sysconf(_SC_PAGESIZE));
    bytes_ = pages_.subspan(placement.against_end ? pages_.size() - round_up(bytes, alignment) : 0, bytes);
  } else {
    pages_ = unguarded_ = std::vector<std::byte>(bytes + 3 * kCacheLine);
    const auto address = reinterpret_cast<uintptr_t>(pages_.data());
    bytes_ = pages_.subspan(round_up(address + kCacheLine, kCacheLine) - address, bytes);
  }
  for (const std::span<std::byte> slack : slacks()) fill_bytes(slack, poison_);
  if (!writes_all) fill_bytes(bytes_, poison_);
  live_buffers.insert(this);
}

void GuardedBuffer::map(size_t bytes, size_t guard_bytes) {
  const size_t usable = round_up(bytes, sysconf(_SC_PAGESIZE));
  const size_t whole = usable + 2 * guard_bytes;
  std::byte* const spare = take_spare_mapping(usable, whole);
  void* const address =
      spare != nullptr ? spare : mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(address), whole};
  pages_ = mapping_.subspan(guard_bytes, usable);
  if (usable > 0 && mprotect(pages_.data(), usable, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping_.data(), mapping_.size());
    throw std::bad_alloc();
  }
  if (spare == nullptr) prefault(pages_);
}

GuardedBuffer::~GuardedBuffer() {
  live_buffers.erase(this);
  if (mapping_.empty()) return;
  mprotect(pages_.data(), pages_.size(), PROT_NONE);  // So that a later use faults.
  spare_mappings.emplace(std::pair(pages_.size(), mapping_.size()), mapping_.data());
}

void GuardedBuffer::free_large_spares() {
  constexpr size_t kLargeBytes = size_t{4} << 20;
  std::erase_if(spare_mappings, [](const std::pair<const std::pair<size_t, size_t>, std::byte*>& spare) {
    return spare.first.first > kLargeBytes && munmap(spare.second, spare.first.second) == 0;
  });
}

std::array<std::span<std::byte>, 2> GuardedBuffer::slacks() const {
  const size_t before = bytes_.data() - pages_.data();
  return {pages_.first(before), pages_.subspan(before + bytes_.size())};
}

const std::byte* GuardedBuffer::damaged_slack() const {
  for (const std::span<std::byte> slack : slacks()) {
    const bool is_intact =
        slack.empty() ||
        (slack[0] == poison_ && std::memcmp(slack.data(), slack.data() + 1, slack.size() - 1) == 0);
    if (!is_intact) return &*std::ranges::find_if(slack, [&](std::byte byte) { return byte != poison_; });
  }
  return nullptr;
}

std::string_view GuardedBuffer::describe(const std::byte* address, std::span<char> text) const {
  const bool before = address < bytes_.data();
  const auto distance = before ? bytes_.data() - address : address - (bytes_.data() + bytes_.size());
  return {text.data(), fmt::format_to_n(text.data(), text.size(), "{} bytes {} of {}", distance,
                                        before ? "before the start" : "past the end", name_)
                           .out};
}

const GuardedBuffer* GuardedBuffer::around(const void* address) {
  for (const GuardedBuffer* buffer : live_buffers) {
    const auto offset =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(buffer->mapping_.data());
    if (offset < buffer->mapping_.size()) return buffer;
  }
  return nullptr;
}

}  // namespace ulpbench
