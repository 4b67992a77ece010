// The steps by which a row gets its samples.
#pragma once

#include "harness/run/trial.h"

namespace ulpbench {

/// Gives the row and its nodes a timing without samples.
void start_timing(const Case& test, Row& row);

void drop_timing(Row& row);

/// Runs `action`, and makes the row a failure if the kernel gives no result there.
void in_timing_loop(Row& row, const std::function<void()>& action);

/// Gives the worker the case that `row` is about, for timing. If that goes wrong, the row becomes a failure.
void load_for_timing(Worker& worker, const Trial& trial, Row& row);

/// Adds a sample to the row's timing and to those of its nodes, likewise.
void add_sample(Worker& worker, double duration_ns, int pass, Row& row);
/// To the last sample.
void add_traffic(Worker& worker, Row& row);

/// Adds a warning if the row's time is too short for the case's work.
void warn_of_impossible_time(const Case& test, const Roofline& roofline, Row& row);

}  // namespace ulpbench
