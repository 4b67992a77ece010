#include "kernels/openmp/channel_statistics.h"

#include <cmath>

#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {

simd::ChannelRows ChannelStatistics::Tile::over(const float* x, const float* g, const float* mean) const {
  return {x + first, g != nullptr ? g + first : nullptr, rows.rows, rows.columns, rows.is_one_channel, mean};
}

ChannelStatistics::ChannelStatistics(const View& x, Dim groups, Arena& arena)
    : groups_(groups),
      items_(x.shape[0]),
      channels_(x.shape[1]),
      pixels_(element_count(spatial_shape(x.shape))) {
  constexpr Dim kTileElements = 32768;
  constexpr Dim kFewestRows = 64;  // To repay adding up a tile's results.
  const bool are_last = pixels_ == 1 || x.memory_order().back() == 1;
  order_ = are_last ? channels_last(rank(x.shape)) : identity_order(rank(x.shape));
  if (are_last && groups == 0) pixels_ *= std::exchange(items_, 1);
  const Dim width = are_last ? channels_ : 1;
  const Dim parts = ceil_div(pixels_, std::max(kFewestRows, kTileElements / std::max<Dim>(width, 1)));
  Dim place = 0;
  for (Dim slot = 0; slot < slots(); slot += width) {
    for (Dim part = 0; part < parts; ++part, place += width) {
      const Dim first = pixels_ * part / parts;
      const Dim count = pixels_ * (part + 1) / parts - first;
      tiles_.push_back(
          {slot * pixels_ + first * width,
           slot,
           place,
           {.rows = are_last ? count : 1, .columns = are_last ? width : count, .is_one_channel = !are_last}});
    }
  }
  for (float** each : {&centres_, &sums_, &products_}) *each = allocate_in<float>(arena, place);
}

template <class Body>
void ChannelStatistics::for_each_tile(const Body& body) const {
  const Dim count = std::ssize(tiles_);
  for_each_item(count, slots() * pixels_ / std::max<Dim>(count, 1), [&](Dim i) { body(tiles_[i]); });
}

void ChannelStatistics::take_moments(const Tile& tile, const simd::ChannelRows& rows) const {
  std::fill_n(sums_ + tile.place, tile.width(), 0.F);
  std::fill_n(products_ + tile.place, tile.width(), 0.F);
  simd::gradients().add_moments(rows, sums_ + tile.place, products_ + tile.place);
}

/// Each tile measures about its own mean, so that memory is read once and nothing cancels.
void ChannelStatistics::measure(const float* x, float* means, float* variances) const {
  for_each_tile([&](const Tile& tile) {
    const auto& math = simd::rows<float>();
    float* const centres = centres_ + tile.place;
    if (tile.rows.is_one_channel) {
      *centres = math.fold(simd::Fold::sum, x + tile.first, tile.pixels());
    } else {
      math.fold_columns(simd::Fold::sum, x + tile.first, tile.pixels(), channels_, centres, channels_);
    }
    for (Dim i = 0; i < tile.width(); ++i) centres[i] /= static_cast<float>(tile.pixels());
    take_moments(tile, tile.over(x, nullptr, centres));
  });
  Dims group(slots());
  for (Dim slot = 0; slot < slots(); ++slot) group[slot] = group_of(slot);
  std::vector<double> mean(groups(), group_size() > 0 ? 0 : NAN);
  std::vector<double> squares(groups());
  for (const Tile& tile : tiles_) {
    const double share = static_cast<double>(tile.pixels()) / group_size();
    for (Dim i = 0; i < tile.width(); ++i) mean[group[tile.slot + i]] += share * centres_[tile.place + i];
  }
  for (const Tile& tile : tiles_) {
    for (Dim i = 0; i < tile.width(); ++i) {
      const Dim at = tile.place + i;
      const double apart = centres_[at] - mean[group[tile.slot + i]];
      squares[group[tile.slot + i]] +=
          products_[at] + apart * (2.0 * sums_[at] + apart * static_cast<double>(tile.pixels()));
    }
  }
  for (Dim slot = 0; slot < slots(); ++slot) {
    means[slot] = static_cast<float>(mean[group[slot]]);
    variances[slot] = static_cast<float>(std::max(squares[group[slot]] / group_size(), 0.0));
  }
}

std::vector<ChannelStatistics::Moments> ChannelStatistics::moments(const float* x, const float* g,
                                                                   const float* means) const {
  for_each_tile([&](const Tile& tile) { take_moments(tile, tile.over(x, g, means + tile.slot)); });
  std::vector<Moments> totals(slots());
  for (const Tile& tile : tiles_) {
    for (Dim i = 0; i < tile.width(); ++i) {
      totals[tile.slot + i].sum += sums_[tile.place + i];
      totals[tile.slot + i].products += products_[tile.place + i];
    }
  }
  return totals;
}

void ChannelStatistics::blend(const float* x, const float* g, const float* means, const float* a,
                              const float* b, const float* c, float* y) const {
  for_each_tile([&](const Tile& tile) {
    const auto own = [&](const float* each) { return each != nullptr ? each + tile.slot : nullptr; };
    simd::gradients().blend(tile.over(x, g, own(means)), own(a), own(b), own(c), y + tile.first);
  });
}

namespace {

/// Both norms have the scale and the shift as their next inputs. Returns the means and the variances.
std::array<const float*, 2> add_normalization(Dim groups, float epsilon, Plan<float>& plan) {
  plan.core = "channel_statistics";
  const ChannelStatistics statistics(plan.input(0), groups, plan.arena);
  const Dim slots = std::max(statistics.slots(), plan.problem.input(0).shape[1]);
  std::array<float*, 5> arrays{};
  for (float*& each : arrays)
    std::fill_n(each = plan.allocate(slots), slots, NAN);  // What an empty batch has.
  plan.add([=, x = plan.dense(plan.input(0).permuted(statistics.order())), scale = plan.dense(plan.input(1)),
            shift = plan.dense(plan.input(2)), y = plan.result(plan.output().permuted(statistics.order()))] {
    const auto [means, variances, factors, shifts, zeros] = arrays;
    statistics.measure(x, means, variances);
    const auto deviation = [&, of = arrays[1]](Dim slot) { return std::sqrt(of[slot] + epsilon); };
    bool folds = true;
    for (Dim slot = 0; slot < statistics.slots(); ++slot) {
      const float own = scale[statistics.channel_of(slot)];
      factors[slot] = own / deviation(slot);
      shifts[slot] = shift[statistics.channel_of(slot)];
      folds = folds && (own == 0 || std::isnormal(factors[slot]));
    }
    if (folds) return statistics.blend(x, nullptr, means, nullptr, factors, shifts, y);
    // A scale over its deviation has left the range, so each takes a pass.
    std::fill_n(zeros, slots, 0.F);
    for (Dim slot = 0; slot < statistics.slots(); ++slot) factors[slot] = 1 / deviation(slot);
    statistics.blend(x, nullptr, means, nullptr, factors, zeros, y);
    for (Dim slot = 0; slot < statistics.slots(); ++slot) factors[slot] = scale[statistics.channel_of(slot)];
    statistics.blend(y, nullptr, zeros, nullptr, factors, shifts, y);
  });
  return {arrays[0], arrays[1]};
}

}  // namespace

void add_group_norm(const GroupNorm& norm, Plan<float>& plan) {
  add_normalization(norm.groups(plan.problem.input(0).shape), norm.epsilon, plan);
}

std::array<const float*, 2> add_batch_statistics_norm(const BatchNorm& norm, Plan<float>& plan) {
  return add_normalization(0, norm.epsilon, plan);
}

}  // namespace ulpbench::openmp
