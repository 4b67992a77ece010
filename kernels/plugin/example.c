// A ulpbench plugin with a matmul, and libm's expf and logf.
//   cc -O2 -shared -fPIC -I PREFIX/include example.c -lm -o example.so
//   ulpbench run smoke --plugin example.so
#include <gnu/libc-version.h>
#include <math.h>
#include <string.h>
#include <ulpbench/plugin.h>

static int map(const struct ulpbench_problem* problem, float (*function)(float)) {
  const float* x = problem->layer->inputs[0]->data;
  float* y = problem->outputs[0]->data;
  for (int64_t i = 0; i < problem->outputs[0]->elements; ++i) y[i] = function(x[i]);
  return 0;
}

static int run_exp(const struct ulpbench_problem* problem, void* state) {
  (void)state;
  return map(problem, expf);
}

static int run_log(const struct ulpbench_problem* problem, void* state) {
  (void)state;
  return map(problem, logf);
}

// `state` is one row of sums.
static int run_matmul(const struct ulpbench_problem* problem, void* state) {
  const struct ulpbench_tensor* const* inputs = problem->layer->inputs;
  const int64_t rows = inputs[0]->shape[0];
  const int64_t depth = inputs[0]->shape[1];
  const int64_t columns = inputs[1]->shape[1];
  const float* a = inputs[0]->data;
  const float* b = inputs[1]->data;
  float* y = problem->outputs[0]->data;
  double* sums = state;
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) sums[j] = 0;
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < columns; ++j) sums[j] += (double)a[i * depth + k] * b[k * columns + j];
    }
    for (int64_t j = 0; j < columns; ++j) y[i * columns + j] = (float)sums[j];
  }
  return 0;
}

// With no ULPBENCH_TAKES_ flag, every tensor is dense, row-major f32, and there are no post-ops.
static const char* prepare(const struct ulpbench_problem* problem, struct ulpbench_kernel* kernel) {
  const struct ulpbench_layer* layer = problem->layer;
  if (strcmp(layer->name, "matmul") != 0) {
    kernel->run = strcmp(layer->name, "exp") == 0 ? run_exp : run_log;
    kernel->implementation = "libm";
    return NULL;
  }
  if (layer->inputs[0]->rank != 2 || layer->inputs[1]->rank != 2) return "only matrices";
  if (layer->inputs[2] != NULL) return "no bias";
  kernel->state = problem->scratch(problem, (size_t)layer->inputs[1]->shape[1] * sizeof(double));
  kernel->run = run_matmul;
  kernel->implementation = "rows";
  return kernel->state != NULL ? NULL : "out of memory";
}

const struct ulpbench_plugin* ulpbench_plugin_entry(void) {
  static struct ulpbench_plugin plugin = {
      .version = ULPBENCH_PLUGIN_VERSION, .name = "example", .layers = "matmul exp log", .prepare = prepare};
  plugin.library_version = gnu_get_libc_version();
  return &plugin;
}
