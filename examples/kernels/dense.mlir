// A dense layer as one kernel that was typed by hand, with its own tile and clipping.
//   stair emit examples/kernels/dense.mlir
func.func @main(%x: tensor<19x33xf32>, %weights: tensor<33x37xf32>, %bias: tensor<37xf32>) -> tensor<19x37xf32> {
  %y = kernel.fused [%m < 19, %n < 37]
      ins(%a = %x : tensor<19x33xf32> as strided2d, %w = %weights : tensor<33x37xf32>, %b = %bias : tensor<37xf32>)
      outs(%out : tensor<19x37xf32>) tile [4, 8] clip top_left {
    %sum = kernel.product %a[%m, k] * %w[k, %n] over [k < 33] : f32
    %shift = kernel.load %b[%n]
    %biased = arith.addf %sum, %shift : f32
    %zero = arith.constant 0.0 : f32
    %relu = arith.maximumf %biased, %zero : f32
    kernel.store %relu to %out[%m, %n]
  }
  return %y : tensor<19x37xf32>
}
