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

func.func @named(%a: tensor<4x4xi8>, %sums: tensor<4x4xi32>, %row: tensor<4xf32>, %x: tensor<4x4xf32>) {
  %turned = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>] {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %a : tensor<4x4xi8>, tensor<4x4xi8>) outs(%sums : tensor<4x4xi32>) -> tensor<4x4xi32>
  %grown = linalg.elementwise kind=#linalg.elementwise_kind<exp> indexing_maps = [#column, #each] ins(%row : tensor<4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  %rows = linalg.broadcast ins(%row : tensor<4xf32>) outs(%x : tensor<4x4xf32>) dimensions = [0]
  %shares = linalg.softmax dimension(1) ins(%rows : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

func.func @bodies(%x: memref<2x4xindex>, %row: memref<4xindex>) {
  linalg.generic {doc = "count", indexing_maps = [#each], iterator_types = ["parallel", "parallel"], library_call = "iota"} outs(%x : memref<2x4xindex>) attrs = {my.tag} {
  ^bb0(%old: index):
    %j = linalg.index 1 : index
    linalg.yield %j : index
  }
  linalg.reduce ins(%x : memref<2x4xindex>) outs(%row : memref<4xindex>) dimensions = [0] (%in: index, %best: index) {
    %greater = arith.maxui %in, %best : index
    linalg.yield %greater : index
  }
  return
}

func.func @tiles(%x: tensor<7x?xf32>, %tiled: tensor<?x2x4x?xf32>, %zero: f32, %n: index) {
  %packed = linalg.pack %x padding_value(%zero : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [4, %n] into %tiled : tensor<7x?xf32> -> tensor<?x2x4x?xf32>
  %plain = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [4, %n] into %x : tensor<?x2x4x?xf32> -> tensor<7x?xf32>
  return
}

func.func @winograd(%filters: tensor<2x3x3x5xf32>, %tiles: tensor<6x6x5x2xf32>) {
  %made = linalg.winograd_filter_transform fmr(F_4_3) ins(%filters : tensor<2x3x3x5xf32>) outs(%tiles : tensor<6x6x5x2xf32>) -> tensor<6x6x5x2xf32>
  return
}
