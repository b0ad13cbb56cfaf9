module @jit_sample attributes {mhlo.num_partitions = 1 : i32} {
  sdy.mesh @mesh = <["data"=2]>
  func.func private @double(%x: tensor<4xf32>) -> tensor<4xf32> {
    %twice = stablehlo.add %x, %x : tensor<4xf32>
    return %twice : tensor<4xf32>
  }
  func.func @elementwise(%x: tensor<4xf32>, %n: tensor<4xui32>) {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %exp = stablehlo.exponential %x : tensor<4xf32>
    %less = stablehlo.compare LT, %x, %exp, FLOAT : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
    %same = stablehlo.compare EQ, %n, %n : (tensor<4xui32>, tensor<4xui32>) -> tensor<4xi1>
    %least = stablehlo.select %less, %x, %exp : tensor<4xi1>, tensor<4xf32>
    %held = stablehlo.clamp %zero, %x, %zero : (tensor<f32>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %real = stablehlo.convert %n : (tensor<4xui32>) -> tensor<4xf32>
    %bytes = stablehlo.bitcast_convert %n : (tensor<4xui32>) -> tensor<4x4xui8>
    %half = stablehlo.reduce_precision %x, format = e5m10 : tensor<4xf32>
    %complex = stablehlo.complex %x, %x : tensor<4xcomplex<f32>>
    %size = stablehlo.abs %complex : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
    %erf = chlo.erf %x : tensor<4xf32> -> tensor<4xf32>
    %next = chlo.next_after %x, %exp : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
    %best, %where = chlo.top_k(%x, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)
    return
  }
  func.func @movement(%x: tensor<4x6xf32>, %at: tensor<i32>, %fill: tensor<f32>, %rows: tensor<3x1xi32>) {
    %iota = stablehlo.iota dim = 1 : tensor<4x6xi32>
    %wide = stablehlo.broadcast_in_dim %x, dims = [0, 2] : (tensor<4x6xf32>) -> tensor<4x2x6xf32>
    %stacked = stablehlo.broadcast %x, sizes = [2] : (tensor<4x6xf32>) -> tensor<2x4x6xf32>
    %flat = stablehlo.reshape %x : (tensor<4x6xf32>) -> tensor<24xf32>
    %turned = stablehlo.transpose %x, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
    %mirrored = stablehlo.reverse %x, dims = [1] : tensor<4x6xf32>
    %joined = stablehlo.concatenate %x, %x, dim = 0 : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
    %padded = stablehlo.pad %x, %fill, low = [1, 0], high = [0, -1], interior = [1, 0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<8x5xf32>
    %part = stablehlo.slice %x [1:3, 0:6:2] : (tensor<4x6xf32>) -> tensor<2x3xf32>
    %moving = stablehlo.dynamic_slice %x, %at, %at, sizes = [2, 2] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<2x2xf32>
    %patched = stablehlo.dynamic_update_slice %x, %part, %at, %at : (tensor<4x6xf32>, tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<4x6xf32>
    %taken = "stablehlo.gather"(%x, %rows) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 6>}> : (tensor<4x6xf32>, tensor<3x1xi32>) -> tensor<3x6xf32>
    %put = "stablehlo.scatter"(%x, %rows, %taken) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      stablehlo.return %new : tensor<f32>
    }) : (tensor<4x6xf32>, tensor<3x1xi32>, tensor<3x6xf32>) -> tensor<4x6xf32>
    return
  }
  func.func @dynamic(%x: tensor<?xf32>, %fill: tensor<f32>) {
    %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
    %shape = stablehlo.reshape %size : (tensor<i32>) -> tensor<1xi32>
    %iota = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
    %full = stablehlo.dynamic_broadcast_in_dim %fill, %shape, dims = [] : (tensor<f32>, tensor<1xi32>) -> tensor<?xf32>
    %same = stablehlo.dynamic_reshape %x, %shape : (tensor<?xf32>, tensor<1xi32>) -> tensor<?xf32>
    %padded = stablehlo.dynamic_pad %x, %fill, %shape, %shape, %shape : (tensor<?xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    %part = stablehlo.real_dynamic_slice %x, %shape, %shape, %shape : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    return
  }
  func.func @products(%a: tensor<2x3x4xf32>, %image: tensor<1x8x4xf32>, %kernel: tensor<3x2x6xf32>, %v: tensor<4xf32>) {
    %gram = stablehlo.dot_general %a, %a, batching_dims = [0] x [0], contracting_dims = [2] x [2], precision = [DEFAULT, HIGHEST] : (tensor<2x3x4xf32>, tensor<2x3x4xf32>) -> tensor<2x3x3xf32>
    %coarse = stablehlo.dot_general %v, %v, contracting_dims = [0] x [0], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
    %square = stablehlo.dot %v, %v : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
    %features = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, f]x[0, i, o]->[b, f, 0], window = {stride = [2], pad = [[1, 1]], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<1x8x4xf32>, tensor<3x2x6xf32>) -> tensor<1x6x4xf32>
    return
  }
  func.func @reductions(%x: tensor<4xf32>, %zero: tensor<f32>) {
    %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
    %ends:2 = stablehlo.reduce(%x init: %zero), (%x init: %zero) across dimensions = [0] : (tensor<4xf32>, tensor<4xf32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
     reducer(%low: tensor<f32>, %a: tensor<f32>) (%high: tensor<f32>, %b: tensor<f32>)  {
      %lower = stablehlo.minimum %low, %a : tensor<f32>
      %higher = stablehlo.maximum %high, %b : tensor<f32>
      stablehlo.return %lower, %higher : tensor<f32>, tensor<f32>
    }
    return
  }
  func.func @library(%m: tensor<2x2xf32>, %bound: tensor<f32>, %shape: tensor<1xi64>) {
    %factor = stablehlo.cholesky %m, lower = true : tensor<2x2xf32>
    %noise = stablehlo.rng %bound, %bound, %shape, distribution = UNIFORM : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<?xf32>
    %device = stablehlo.partition_id : tensor<ui32>
    return
  }
  func.func @control(%x: tensor<4xf32>, %go: tensor<i1>, %state: tensor<2xui64>) {
    %last:2 = stablehlo.while(%v = %x, %on = %go) : tensor<4xf32>, tensor<i1>
    cond {
      stablehlo.return %on : tensor<i1>
    } do {
      // Once at most.
      %off = stablehlo.not %on : tensor<i1>
      stablehlo.return %v, %off : tensor<4xf32>, tensor<i1>
    }
    %kept = stablehlo.optimization_barrier %x : tensor<4xf32>
    %named = stablehlo.composite "my.double" %x {decomposition = @double} : (tensor<4xf32>) -> tensor<4xf32>
    %outside = stablehlo.custom_call @my_kernel(%x) {has_side_effect = true} : (tensor<4xf32>) -> tensor<4xf32>
    %pair = stablehlo.tuple %x, %go : tuple<tensor<4xf32>, tensor<i1>>
    %second = stablehlo.get_tuple_element %pair[1] : (tuple<tensor<4xf32>, tensor<i1>>) -> tensor<i1>
    %token = stablehlo.create_token : !stablehlo.token
    %after = stablehlo.after_all %token, %token : !stablehlo.token
    %next, %bits = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
    %spectrum = stablehlo.fft %x, type = RFFT, length = [4] : (tensor<4xf32>) -> tensor<3xcomplex<f32>>
    %split = sdy.sharding_constraint %x <@mesh, [{"data"}]> : tensor<4xf32>
    %moved = sdy.reshard %split <@mesh, [{}]> : tensor<4xf32>
    sdy.sharding_group %x group_id=0 : tensor<4xf32>
    %local = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"data"}]>] out_shardings=[<@mesh, [{"data"}]>] manual_axes={"data"} (%half: tensor<2xf32>) {
      sdy.return %half : tensor<2xf32>
    } : (tensor<4xf32>) -> tensor<4xf32>
    return
  }
}
