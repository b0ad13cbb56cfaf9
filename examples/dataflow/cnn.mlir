// A small image classifier in StableHLO:  stair cost examples/dataflow/cnn.mlir --arch eyeriss
func.func @main(%image: tensor<1x64x64x3xf32>, %w1: tensor<3x3x3x32xf32>, %w2: tensor<3x3x1x32xf32>,
                %w3: tensor<1x1x32x64xf32>, %w4: tensor<3x3x64x64xf32>, %w5: tensor<64x10xf32>) -> tensor<1x10xf32> {
  %stem = stablehlo.convolution(%image, %w1) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
      window = {stride = [2, 2], pad = [[0, 1], [0, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x64x64x3xf32>, tensor<3x3x3x32xf32>) -> tensor<1x32x32x32xf32>
  %depthwise = stablehlo.convolution(%stem, %w2) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
      window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 32 : i64}
      : (tensor<1x32x32x32xf32>, tensor<3x3x1x32xf32>) -> tensor<1x32x32x32xf32>
  %pointwise = stablehlo.convolution(%depthwise, %w3) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
      window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x32x32x32xf32>, tensor<1x1x32x64xf32>) -> tensor<1x32x32x64xf32>
  %once = call @residual(%pointwise, %w4) : (tensor<1x32x32x64xf32>, tensor<3x3x64x64xf32>) -> tensor<1x32x32x64xf32>
  %twice = call @residual(%once, %w4) : (tensor<1x32x32x64xf32>, tensor<3x3x64x64xf32>) -> tensor<1x32x32x64xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %pooled = stablehlo.reduce(%twice init: %zero) applies stablehlo.add across dimensions = [1, 2]
      : (tensor<1x32x32x64xf32>, tensor<f32>) -> tensor<1x64xf32>
  %logits = stablehlo.dot_general %pooled, %w5, contracting_dims = [1] x [0]
      : (tensor<1x64xf32>, tensor<64x10xf32>) -> tensor<1x10xf32>
  return %logits : tensor<1x10xf32>
}

func.func private @residual(%x: tensor<1x32x32x64xf32>, %w: tensor<3x3x64x64xf32>) -> tensor<1x32x32x64xf32> {
  %block = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
      window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x32x32x64xf32>, tensor<3x3x64x64xf32>) -> tensor<1x32x32x64xf32>
  %sum = stablehlo.add %block, %x : tensor<1x32x32x64xf32>
  %zeros = stablehlo.constant dense<0.0> : tensor<1x32x32x64xf32>
  %relu = stablehlo.maximum %sum, %zeros : tensor<1x32x32x64xf32>
  return %relu : tensor<1x32x32x64xf32>
}
