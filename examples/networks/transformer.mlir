// One causal decoder block with four heads, which scores the next token at each of 64 positions.
module @jit_transformer attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<64xi32>, %arg1: tensor<256x128xf32>, %arg2: tensor<128x3x4x32xf32>, %arg3: tensor<128x128xf32>, %arg4: tensor<128x512xf32>, %arg5: tensor<512x128xf32>) -> (tensor<64x256xf32> {jax.result_info = "result"}) {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<64xi32>
    %1 = stablehlo.compare LT, %arg0, %0, SIGNED : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi1>
    %c_0 = stablehlo.constant dense<256> : tensor<i32>
    %2 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i32>) -> tensor<64xi32>
    %3 = stablehlo.add %arg0, %2 : tensor<64xi32>
    %4 = stablehlo.select %1, %3, %arg0 : tensor<64xi1>, tensor<64xi32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<64xi32>) -> tensor<64x1xi32>
    %6 = "stablehlo.gather"(%arg1, %5) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 1, 128>}> : (tensor<256x128xf32>, tensor<64x1xi32>) -> tensor<64x128xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<64x128xf32>, tensor<f32>) -> tensor<64xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0] : (tensor<64xf32>) -> tensor<64x1xf32>
    %cst_1 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %10 = stablehlo.divide %8, %9 : tensor<64x1xf32>
    %11 = stablehlo.broadcast_in_dim %10, dims = [0, 1] : (tensor<64x1xf32>) -> tensor<64x128xf32>
    %12 = stablehlo.subtract %6, %11 : tensor<64x128xf32>
    %13 = stablehlo.multiply %12, %12 : tensor<64x128xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %14 = stablehlo.reduce(%13 init: %cst_2) applies stablehlo.add across dimensions = [1] : (tensor<64x128xf32>, tensor<f32>) -> tensor<64xf32>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0] : (tensor<64xf32>) -> tensor<64x1xf32>
    %cst_3 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %17 = stablehlo.divide %15, %16 : tensor<64x1xf32>
    %cst_4 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %19 = stablehlo.add %17, %18 : tensor<64x1xf32>
    %20 = stablehlo.rsqrt %19 : tensor<64x1xf32>
    %21 = stablehlo.broadcast_in_dim %20, dims = [0, 1] : (tensor<64x1xf32>) -> tensor<64x128xf32>
    %22 = stablehlo.multiply %12, %21 : tensor<64x128xf32>
    %23 = stablehlo.dot_general %arg2, %22, contracting_dims = [0] x [1], precision = [DEFAULT, DEFAULT] : (tensor<128x3x4x32xf32>, tensor<64x128xf32>) -> tensor<3x4x32x64xf32>
    %24 = stablehlo.transpose %23, dims = [0, 3, 1, 2] : (tensor<3x4x32x64xf32>) -> tensor<3x64x4x32xf32>
    %25 = stablehlo.slice %24 [0:1, 0:64, 0:4, 0:32] : (tensor<3x64x4x32xf32>) -> tensor<1x64x4x32xf32>
    %26 = stablehlo.reshape %25 : (tensor<1x64x4x32xf32>) -> tensor<64x4x32xf32>
    %27 = stablehlo.slice %24 [1:2, 0:64, 0:4, 0:32] : (tensor<3x64x4x32xf32>) -> tensor<1x64x4x32xf32>
    %28 = stablehlo.reshape %27 : (tensor<1x64x4x32xf32>) -> tensor<64x4x32xf32>
    %29 = stablehlo.slice %24 [2:3, 0:64, 0:4, 0:32] : (tensor<3x64x4x32xf32>) -> tensor<1x64x4x32xf32>
    %30 = stablehlo.reshape %29 : (tensor<1x64x4x32xf32>) -> tensor<64x4x32xf32>
    %31 = stablehlo.dot_general %26, %28, batching_dims = [1] x [1], contracting_dims = [2] x [2], precision = [DEFAULT, DEFAULT] : (tensor<64x4x32xf32>, tensor<64x4x32xf32>) -> tensor<4x64x64xf32>
    %cst_5 = stablehlo.constant dense<5.65685415> : tensor<f32>
    %32 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<4x64x64xf32>
    %33 = stablehlo.divide %31, %32 : tensor<4x64x64xf32>
    %34 = stablehlo.iota dim = 0 : tensor<64x64xi32>
    %c_6 = stablehlo.constant dense<0> : tensor<i32>
    %35 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<i32>) -> tensor<64x64xi32>
    %36 = stablehlo.add %34, %35 : tensor<64x64xi32>
    %37 = stablehlo.iota dim = 1 : tensor<64x64xi32>
    %38 = stablehlo.compare GE, %36, %37, SIGNED : (tensor<64x64xi32>, tensor<64x64xi32>) -> tensor<64x64xi1>
    %cst_7 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %39 = call @_where(%38, %33, %cst_7) : (tensor<64x64xi1>, tensor<4x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %cst_8 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %40 = stablehlo.reduce(%39 init: %cst_8) applies stablehlo.maximum across dimensions = [2] : (tensor<4x64x64xf32>, tensor<f32>) -> tensor<4x64xf32>
    %cst_9 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %41 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<4x64xf32>
    %42 = stablehlo.maximum %41, %40 : tensor<4x64xf32>
    %43 = stablehlo.broadcast_in_dim %42, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %44 = stablehlo.broadcast_in_dim %43, dims = [0, 1, 2] : (tensor<4x64x1xf32>) -> tensor<4x64x64xf32>
    %45 = stablehlo.subtract %39, %44 : tensor<4x64x64xf32>
    %46 = stablehlo.exponential %45 : tensor<4x64x64xf32>
    %cst_10 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %47 = stablehlo.reduce(%46 init: %cst_10) applies stablehlo.add across dimensions = [2] : (tensor<4x64x64xf32>, tensor<f32>) -> tensor<4x64xf32>
    %48 = stablehlo.broadcast_in_dim %47, dims = [0, 1] : (tensor<4x64xf32>) -> tensor<4x64x1xf32>
    %49 = stablehlo.broadcast_in_dim %48, dims = [0, 1, 2] : (tensor<4x64x1xf32>) -> tensor<4x64x64xf32>
    %50 = stablehlo.divide %46, %49 : tensor<4x64x64xf32>
    %51 = stablehlo.dot_general %30, %50, batching_dims = [1] x [0], contracting_dims = [0] x [2], precision = [DEFAULT, DEFAULT] : (tensor<64x4x32xf32>, tensor<4x64x64xf32>) -> tensor<4x32x64xf32>
    %52 = stablehlo.transpose %51, dims = [2, 0, 1] : (tensor<4x32x64xf32>) -> tensor<64x4x32xf32>
    %53 = stablehlo.reshape %52 : (tensor<64x4x32xf32>) -> tensor<64x128xf32>
    %54 = stablehlo.dot_general %53, %arg3, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<128x128xf32>) -> tensor<64x128xf32>
    %55 = stablehlo.add %6, %54 : tensor<64x128xf32>
    %cst_11 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %56 = stablehlo.reduce(%55 init: %cst_11) applies stablehlo.add across dimensions = [1] : (tensor<64x128xf32>, tensor<f32>) -> tensor<64xf32>
    %57 = stablehlo.broadcast_in_dim %56, dims = [0] : (tensor<64xf32>) -> tensor<64x1xf32>
    %cst_12 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %58 = stablehlo.broadcast_in_dim %cst_12, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %59 = stablehlo.divide %57, %58 : tensor<64x1xf32>
    %60 = stablehlo.broadcast_in_dim %59, dims = [0, 1] : (tensor<64x1xf32>) -> tensor<64x128xf32>
    %61 = stablehlo.subtract %55, %60 : tensor<64x128xf32>
    %62 = stablehlo.multiply %61, %61 : tensor<64x128xf32>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %63 = stablehlo.reduce(%62 init: %cst_13) applies stablehlo.add across dimensions = [1] : (tensor<64x128xf32>, tensor<f32>) -> tensor<64xf32>
    %64 = stablehlo.broadcast_in_dim %63, dims = [0] : (tensor<64xf32>) -> tensor<64x1xf32>
    %cst_14 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %65 = stablehlo.broadcast_in_dim %cst_14, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %66 = stablehlo.divide %64, %65 : tensor<64x1xf32>
    %cst_15 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %67 = stablehlo.broadcast_in_dim %cst_15, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %68 = stablehlo.add %66, %67 : tensor<64x1xf32>
    %69 = stablehlo.rsqrt %68 : tensor<64x1xf32>
    %70 = stablehlo.broadcast_in_dim %69, dims = [0, 1] : (tensor<64x1xf32>) -> tensor<64x128xf32>
    %71 = stablehlo.multiply %61, %70 : tensor<64x128xf32>
    %72 = stablehlo.dot_general %71, %arg4, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<128x512xf32>) -> tensor<64x512xf32>
    %73 = stablehlo.multiply %72, %72 : tensor<64x512xf32>
    %74 = stablehlo.multiply %73, %72 : tensor<64x512xf32>
    %cst_16 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %75 = stablehlo.broadcast_in_dim %cst_16, dims = [] : (tensor<f32>) -> tensor<64x512xf32>
    %76 = stablehlo.multiply %75, %74 : tensor<64x512xf32>
    %77 = stablehlo.add %72, %76 : tensor<64x512xf32>
    %cst_17 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %78 = stablehlo.broadcast_in_dim %cst_17, dims = [] : (tensor<f32>) -> tensor<64x512xf32>
    %79 = stablehlo.multiply %78, %77 : tensor<64x512xf32>
    %80 = stablehlo.tanh %79 : tensor<64x512xf32>
    %cst_18 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %81 = stablehlo.broadcast_in_dim %cst_18, dims = [] : (tensor<f32>) -> tensor<64x512xf32>
    %82 = stablehlo.add %81, %80 : tensor<64x512xf32>
    %cst_19 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %83 = stablehlo.broadcast_in_dim %cst_19, dims = [] : (tensor<f32>) -> tensor<64x512xf32>
    %84 = stablehlo.multiply %83, %82 : tensor<64x512xf32>
    %85 = stablehlo.multiply %72, %84 : tensor<64x512xf32>
    %86 = stablehlo.dot_general %85, %arg5, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x512xf32>, tensor<512x128xf32>) -> tensor<64x128xf32>
    %87 = stablehlo.add %55, %86 : tensor<64x128xf32>
    %cst_20 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %88 = stablehlo.reduce(%87 init: %cst_20) applies stablehlo.add across dimensions = [1] : (tensor<64x128xf32>, tensor<f32>) -> tensor<64xf32>
    %89 = stablehlo.broadcast_in_dim %88, dims = [0] : (tensor<64xf32>) -> tensor<64x1xf32>
    %cst_21 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %90 = stablehlo.broadcast_in_dim %cst_21, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %91 = stablehlo.divide %89, %90 : tensor<64x1xf32>
    %92 = stablehlo.broadcast_in_dim %91, dims = [0, 1] : (tensor<64x1xf32>) -> tensor<64x128xf32>
    %93 = stablehlo.subtract %87, %92 : tensor<64x128xf32>
    %94 = stablehlo.multiply %93, %93 : tensor<64x128xf32>
    %cst_22 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %95 = stablehlo.reduce(%94 init: %cst_22) applies stablehlo.add across dimensions = [1] : (tensor<64x128xf32>, tensor<f32>) -> tensor<64xf32>
    %96 = stablehlo.broadcast_in_dim %95, dims = [0] : (tensor<64xf32>) -> tensor<64x1xf32>
    %cst_23 = stablehlo.constant dense<1.280000e+02> : tensor<f32>
    %97 = stablehlo.broadcast_in_dim %cst_23, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %98 = stablehlo.divide %96, %97 : tensor<64x1xf32>
    %cst_24 = stablehlo.constant dense<9.99999974E-6> : tensor<f32>
    %99 = stablehlo.broadcast_in_dim %cst_24, dims = [] : (tensor<f32>) -> tensor<64x1xf32>
    %100 = stablehlo.add %98, %99 : tensor<64x1xf32>
    %101 = stablehlo.rsqrt %100 : tensor<64x1xf32>
    %102 = stablehlo.broadcast_in_dim %101, dims = [0, 1] : (tensor<64x1xf32>) -> tensor<64x128xf32>
    %103 = stablehlo.multiply %93, %102 : tensor<64x128xf32>
    %104 = stablehlo.transpose %arg1, dims = [1, 0] : (tensor<256x128xf32>) -> tensor<128x256xf32>
    %105 = stablehlo.dot_general %103, %104, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x128xf32>, tensor<128x256xf32>) -> tensor<64x256xf32>
    return %105 : tensor<64x256xf32>
  }
  func.func private @_where(%arg0: tensor<64x64xi1>, %arg1: tensor<4x64x64xf32>, %arg2: tensor<f32>) -> tensor<4x64x64xf32> {
    %0 = stablehlo.convert %arg2 : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %arg0, dims = [1, 2] : (tensor<64x64xi1>) -> tensor<4x64x64xi1>
    %2 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<4x64x64xf32>
    %3 = stablehlo.select %1, %arg1, %2 : tensor<4x64x64xi1>, tensor<4x64x64xf32>
    return %3 : tensor<4x64x64xf32>
  }
}
