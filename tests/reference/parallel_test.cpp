#include "reference/support/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <thread>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// While it lives, a new thread asks for a stack that no machine has room for.
class NoNewThreads {
 public:
  NoNewThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t greedy;
    pthread_attr_init(&greedy);
    pthread_attr_setstacksize(&greedy, size_t{1} << 60);
    pthread_setattr_default_np(&greedy);
  }
  ~NoNewThreads() { pthread_setattr_default_np(&usual_); }
  NoNewThreads(const NoNewThreads&) = delete;
  NoNewThreads& operator=(const NoNewThreads&) = delete;

 private:
  pthread_attr_t usual_{};
};

constexpr int64_t kLongTask = 1'000'000;

}  // namespace

BOOST_AUTO_TEST_SUITE(parallel_test)

BOOST_AUTO_TEST_CASE(the_work_is_done_where_no_thread_can_start) {
  const NoNewThreads limit;
  BOOST_REQUIRE_THROW(std::thread([] {}).join(), std::system_error);
  std::vector<int> visits(100);
  parallel_for(std::ssize(visits), kLongTask, [&](int64_t i) { ++visits[i]; });
  BOOST_TEST(std::ranges::count(visits, 1) == 100);
}

BOOST_AUTO_TEST_CASE(an_error_in_any_piece_reaches_the_caller) {
  for (int64_t wrong = 0; wrong < 8; ++wrong) {
    BOOST_TEST(rejection_of([&] {
                 parallel_for(8, kLongTask, [&](int64_t i) { require(i != wrong, "no"); });
               }) == "no");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing
