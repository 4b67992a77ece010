#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {

void build(const Pool& pool, Program& program) {
  using dnnl::algorithm;
  const Memory x = program.input(0);
  const Memory y = program.output();
  const bool excludes_padding = pool.op == Pool::Op::average && !pool.count_include_pad;
  WindowAxes axes = pool.axes(x.dims());
  for (WindowAxis& axis : axes) {
    // oneDNN has no ceil_mode; more padding gives the same windows, as long as it is not counted.
    const Dim overhang = (axis.output - 1) * axis.stride + axis.extent() - axis.pad_begin - axis.input;
    need(overhang <= axis.pad_end || !pool.count_include_pad,
         "oneDNN would count the overhang of ceil_mode as padding");
    axis.pad_end = std::max(axis.pad_end, overhang);
    need(axis.input > 0 &&
             (axis.input + axis.pad_begin + axis.pad_end - axis.extent()) / axis.stride + 1 == axis.output,
         "oneDNN cannot drop a window that starts in the padding");
    need(!excludes_padding ||
             (std::max(axis.pad_begin, axis.pad_end) < axis.extent() && axis.dilation <= axis.input),
         "oneDNN does not average windows that may lie wholly in the padding");
  }
  const WindowLists window(axes);
  const algorithm average =
      excludes_padding ? algorithm::pooling_avg_exclude_padding : algorithm::pooling_avg_include_padding;
  Attributes attributes(program);
  attributes.append_post_ops();
  program.add(
      describe<Pooling>(attributes.get(), kInference,
                        pool.op == Pool::Op::max ? algorithm::pooling_max : average, x.desc, y.requested(),
                        window.strides, window.kernel, window.dilations, window.pads_begin, window.pads_end),
      attributes.with({{DNNL_ARG_SRC, x}}), {{DNNL_ARG_DST, y}});
}

}  // namespace ulpbench::onednn
