#include "harness/run/chain.h"

namespace ulpbench {

void Chain::load(Worker& worker, const ValuesByName& inputs) const {
  for (const Step& step : steps) {
    ValuesByName given;
    Borrowed borrowed;
    for (const Feed& feed : step.feeds) {
      given[feed.role] = feed.producer ? Values{} : inputs.at(feed.tensor);
      if (feed.producer) borrowed[feed.role] = *feed.producer;
    }
    const ValuesByName values = step.test.input_values(0, std::move(given));
    worker.use_fallback(step.on_fallback);
    &step == &steps.front() ? worker.load(step.test.problem, values)
                            : worker.append(step.test.problem, values, borrowed);
  }
  worker.use_fallback(false);
}

}  // namespace ulpbench
