#include "kernels/openmp/convert.h"

#include <atomic>

#include "kernels/openmp/simd/formats.h"

namespace ulpbench::openmp {
namespace {

/// Whether the run is consecutive whole bytes.
bool is_packed(const Plane& plane, Run run) {
  return is_consecutive(plane, run) &&
         (!has_nibbles(plane) || ((run.row + run.first) % 2 == 0 && run.size() % 2 == 0));
}

template <class Format, class T>
void gather(const Plane& plane, Run run, T* __restrict values) {
  const auto* units = reinterpret_cast<const typename Format::Unit*>(plane.data);
  const auto read = [units, outside = static_cast<T>(plane.outside)](Dim offset) {
    if (offset < 0) return outside;
    if constexpr (Format::kNibbles) {
      return static_cast<T>(Format::decode((units[offset >> 1] >> (offset & 1) * 4) & 0xf));
    } else {
      return static_cast<T>(Format::decode(units[offset]));
    }
  };
  const Offsets& axis = plane.axes.back();
  const Dim start = run.row + axis[run.first];
  if (axis.share > 1) {
    for (Dim i = 0, count = 0; i < run.count; i += count) {
      count = std::min(run.count - i, i == 0 ? axis.share - run.first % axis.share : axis.share);
      std::fill_n(values + i, count, read(run.row + axis.table[run.first + i]));
    }
  } else if (!axis.linear()) {
    for (Dim i = 0; i < run.count; ++i) values[i] = read(run.row + axis.table[run.first + i]);
  } else if (start < 0 || axis.stride == 0) {
    std::fill_n(values, run.count, read(start));
  } else {
    for (Dim i = 0; i < run.count; ++i) values[i] = read(start + i * axis.stride);
  }
}

/// The other half of the byte may belong to another thread.
void store_nibble(uint8_t* bytes, Dim offset, uint8_t nibble) {
  const std::atomic_ref<uint8_t> byte(bytes[offset >> 1]);
  const int shift = (offset & 1) != 0 ? 4 : 0;
  byte.fetch_and(static_cast<uint8_t>(0xf0 >> shift), std::memory_order_relaxed);
  byte.fetch_or(static_cast<uint8_t>(nibble << shift), std::memory_order_relaxed);
}

template <class Format, class T>
void scatter(const T* values, const Plane& plane, Run run) {
  auto* units = reinterpret_cast<typename Format::Unit*>(plane.data);
  const Offsets& axis = plane.axes.back();
  for (Dim i = 0; i < run.count; ++i) {
    if constexpr (Format::kNibbles) {
      store_nibble(units, run.row + axis[run.first + i], Format::encode(values[i]));
    } else {
      units[run.row + axis[run.first + i]] = Format::encode(values[i]);
    }
  }
}

}  // namespace

template <class T>
const T* load(const Plane& plane, Run run, T* buffer) {
  if (const T* in_place = contiguous<T>(plane, run)) return in_place;
  if (is_packed(plane, run)) {
    simd::conversions<T>().decode(plane.type, plane.data, run.row + run.first, run.size(), buffer);
  } else if (run.rows > 1) {
    for (Dim i = 0; i < run.rows; ++i) {
      T* const row = buffer + i * run.count;
      if (const T* values = load(plane, run.one_row(i), row); values != row)
        std::copy_n(values, run.count, row);
    }
  } else {
    simd::with_format(plane.type, [&]<class Format>(Format) { gather<Format>(plane, run, buffer); });
  }
  return buffer;
}

template <class T>
void store(const T* values, const Plane& plane, Run run) {
  if (is_packed(plane, run))
    return simd::conversions<T>().encode(values, plane.type, plane.data, run.row + run.first, run.size());
  if (run.rows > 1) {
    for (Dim i = 0; i < run.rows; ++i) store(values + i * run.count, plane, run.one_row(i));
    return;
  }
  simd::with_format(plane.type, [&]<class Format>(Format) { scatter<Format>(values, plane, run); });
}

template <class T>
void combine(Binary op, const T* values, const Plane& plane, Run run, T* y, simd::Clamp clamp) {
  const Offsets& axis = plane.axes.back();
  const bool repeats = axis.linear() && axis.stride == 0;
  alignas(64) RunBuffer<T> buffer;
  // Only the distinct values are loaded.
  const Run distinct{run.row, run.first, repeats ? 1 : run.count, run.row_step == 0 ? 1 : run.rows,
                     run.row_step};
  simd::Second<T> second{contiguous<T>(plane, distinct.one_row(0)), repeats, run.rows, run.row_step};
  if (second.values == nullptr) {
    second.values = load(plane, distinct, buffer.data());
    second.row_step = distinct.rows > 1 ? distinct.count : 0;
  }
  if (second.row_step == (repeats ? 0 : run.count)) second.rows = 1;
  simd::elementwise<T>().combine(op, values, second, clamp, y, run.size() / second.rows);
}

template const float* load(const Plane&, Run, float*);
template const double* load(const Plane&, Run, double*);
template void store(const float*, const Plane&, Run);
template void store(const double*, const Plane&, Run);
template void combine(Binary, const float*, const Plane&, Run, float*, simd::Clamp);
template void combine(Binary, const double*, const Plane&, Run, double*, simd::Clamp);

}  // namespace ulpbench::openmp
