#include "harness/cli/cli.h"

int main(int argc, char** argv) {
  return ulpbench::cli::run_program(argc, argv, ulpbench::built_in_backends());
}
