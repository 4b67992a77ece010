#define BOOST_TEST_MODULE ulpbench
#include <boost/test/unit_test.hpp>
