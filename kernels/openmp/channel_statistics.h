// The passes of the norms whose groups are made of whole channels, on images with their channels first or
// last.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// Small arrays have a number for each channel of each item. With channels last, a batch norm has one item.
class ChannelStatistics {
 public:
  /// Each item has `groups` of its own; with 0, each channel is one group over all items.
  ChannelStatistics(const View& x, Dim groups, Arena& arena);

  /// The order of axes in which the passes take their dense arrays.
  [[nodiscard]] const Dims& order() const { return order_; }
  [[nodiscard]] Dim slots() const { return items_ * channels_; }
  [[nodiscard]] Dim channel_of(Dim slot) const { return slot % channels_; }
  [[nodiscard]] Dim groups() const { return groups_ == 0 ? channels_ : items_ * groups_; }
  [[nodiscard]] Dim group_of(Dim slot) const {
    return groups_ == 0 ? slot % channels_ : slot / (channels_ / groups_);
  }
  [[nodiscard]] double group_size() const {
    return static_cast<double>(slots() * pixels_) / static_cast<double>(groups());
  }

  /// Sets each slot to its group's.
  void measure(const float* x, float* means, float* variances) const;

  struct Moments {
    double sum = 0;       ///< Of g.
    double products = 0;  ///< Of g (x - mean).
  };
  [[nodiscard]] std::vector<Moments> moments(const float* x, const float* g, const float* means) const;

  /// As simd::GradientRoutines::blend.
  void blend(const float* x, const float* g, const float* means, const float* a, const float* b,
             const float* c, float* y) const;

 private:
  /// Part of an item, small enough to stay in the cache between two passes.
  struct Tile {
    Dim first;  ///< In the image.
    Dim slot;
    Dim place;  ///< In the arrays of partial results.
    simd::ChannelRows rows;

    [[nodiscard]] Dim width() const { return rows.is_one_channel ? 1 : rows.columns; }
    [[nodiscard]] Dim pixels() const { return rows.is_one_channel ? rows.columns : rows.rows; }
    [[nodiscard]] simd::ChannelRows over(const float* x, const float* g, const float* mean) const;
  };

  template <class Body>
  void for_each_tile(const Body& body) const;
  void take_moments(const Tile& tile, const simd::ChannelRows& rows) const;

  Dims order_;
  Dim groups_;
  Dim items_;
  Dim channels_;
  Dim pixels_;
  std::vector<Tile> tiles_;
  float* centres_ = nullptr;
  float* sums_ = nullptr;
  float* products_ = nullptr;
};

/// For channels last, where a group is not one row.
void add_group_norm(const GroupNorm& norm, Plan<float>& plan);

/// batch_norm with the batch's own statistics. Returns their means and variances.
std::array<const float*, 2> add_batch_statistics_norm(const BatchNorm& norm, Plan<float>& plan);

}  // namespace ulpbench::openmp
