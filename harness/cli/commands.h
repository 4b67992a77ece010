// Each command returns the exit status, or throws InvalidInput before it has changed any file.
#pragma once

#include "harness/cli/arguments.h"

namespace ulpbench::cli {

int run(const Arguments& arguments);
int check(const Arguments& arguments);
int list(const Arguments& arguments);
int info(const Arguments& arguments);
int dump(const Arguments& arguments);
int shrink(const Arguments& arguments);
int fuzz(const Arguments& arguments);
int import_suite(const Arguments& arguments);
int sweep(const Arguments& arguments);
int compare(const Arguments& arguments);
int ab(const Arguments& arguments);
int report(const Arguments& arguments);
int merge(const Arguments& arguments);

}  // namespace ulpbench::cli
