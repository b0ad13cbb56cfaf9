// Making, slicing and reshaping tensors.
func.func @shapes(%t: tensor<?x4xf32>, %x: f32) -> (tensor<?xf32>, tensor<8xf32>) {
  %first = arith.constant 0 : index
  %rows = tensor.dim %t, %first : tensor<?x4xf32>
  %empty = tensor.empty(%rows) : tensor<?x4xf32>
  %row = tensor.extract_slice %t[%first, 0] [1, 4] [1, 1] : tensor<?x4xf32> to tensor<4xf32>
  %placed = tensor.insert_slice %row into %empty[0, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<?x4xf32>
  %split = tensor.expand_shape %placed [[0], [1, 2]] output_shape [%rows, 2, 2] : tensor<?x4xf32> into tensor<?x2x2xf32>
  %flat = tensor.collapse_shape %split [[0, 1, 2]] : tensor<?x2x2xf32> into tensor<?xf32>

  %padded = tensor.pad %row low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<6xf32>
  %element = tensor.extract %padded[%first] : tensor<6xf32>
  %pair = tensor.from_elements %element, %x : tensor<2xf32>
  %joined = tensor.concat dim(0) %padded, %pair : (tensor<6xf32>, tensor<2xf32>) -> tensor<8xf32>
  return %flat, %joined : tensor<?xf32>, tensor<8xf32>
}

func.func @elements(%x: f32, %n: index, %sizes: tensor<2xindex>) {
  %same = tensor.splat %x[%n] : tensor<?xf32>
  %made = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32>
  %changed = tensor.insert %x into %made[%n] : tensor<?xf32>
  %any = tensor.cast %changed : tensor<?xf32> to tensor<*xf32>
  %rank = tensor.rank %any : tensor<*xf32>
  %bits = tensor.bitcast %same : tensor<?xf32> to tensor<?xi32>
  %matrix = tensor.reshape %bits(%sizes) : (tensor<?xi32>, tensor<2xindex>) -> tensor<?x?xi32>
  %longer = tensor.pad %same nofold low[0] high[%n] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  return
}

func.func @positions(%t: tensor<4x4xf32>, %at: tensor<3x1xindex>) {
  %rows = tensor.gather %t[%at] gather_dims([0]) : (tensor<4x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
  %back = tensor.scatter %rows into %t[%at] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<4x4xf32>, tensor<3x1xindex>) -> tensor<4x4xf32>
  return
}
