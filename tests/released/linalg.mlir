// Structured ops.
#each = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @layer(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %bias: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x4xf32>) -> tensor<2x4xf32>
  %room = tensor.empty() : tensor<3x4xf32>
  %turned = linalg.transpose ins(%w : tensor<4x3xf32>) outs(%room : tensor<3x4xf32>) permutation = [1, 0]
  %product = linalg.matmul ins(%x, %turned : tensor<2x3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<2x4xf32>) -> tensor<2x4xf32>
  %biased = linalg.generic {indexing_maps = [#column, #each], iterator_types = ["parallel", "parallel"]} ins(%bias : tensor<4xf32>) outs(%product : tensor<2x4xf32>) {
  ^bb0(%b: f32, %p: f32):
    %sum = arith.addf %p, %b : f32
    linalg.yield %sum : f32
  } -> tensor<2x4xf32>
  %squashed = linalg.map { math.tanh } ins(%biased : tensor<2x4xf32>) outs(%empty : tensor<2x4xf32>)
  %total = linalg.reduce { arith.addf } ins(%squashed : tensor<2x4xf32>) outs(%bias : tensor<4xf32>) dimensions = [0]
  return %total : tensor<4xf32>
}

func.func @convolve(%image: memref<1x9x2xi8>, %taps: memref<3x2x4xi8>, %out: memref<1x4x4xi32>) {
  linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>} ins(%image, %taps : memref<1x9x2xi8>, memref<3x2x4xi8>) outs(%out : memref<1x4x4xi32>)
  return
}
