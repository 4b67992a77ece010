#include "harness/run/chain.h"

namespace ulpbench {

void Chain::load(Worker& worker, const ValuesByName& inputs) const {
  // Also if a step throws, or the next case would go to the fallback.
  const std::unique_ptr<Worker, void (*)(Worker*)> reset(&worker,
                                                         [](Worker* own) { own->use_fallback(false); });
  for (const Step& step : steps) {
    ValuesByName given;
    Borrowed borrowed;
    for (const Feed& feed : step.feeds) {
      given[feed.role] = feed.producer ? Values{} : inputs.at(feed.tensor);
      if (feed.producer) borrowed[feed.role] = *feed.producer;
    }
    const ValuesByName values = step.test.input_values(0, std::move(given));
    worker.use_fallback(step.on_fallback);
    &step == &steps.front() ? worker.load(step.test.problem(), values)
                            : worker.append(step.test.problem(), values, borrowed);
  }
}

}  // namespace ulpbench
