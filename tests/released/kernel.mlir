func.func @rarer(%cube: tensor<2x3x4xi8>) -> (tensor<2xi32>, tensor<2xi32>, tensor<f32>) {
  %sums, %before = kernel.fused [%i < 2]
      ins(%a = %cube : tensor<2x3x4xi8> as strided3d)
      outs(%first : tensor<2xi32>, %second : tensor<2xi32>) clip bottom_left attributes {my.note = 1} {
    %squares = kernel.product %a[%i, r, s] * %a[%i, r, s] over [r < 3, s < 4] {my.note} : i32
    %total, %last = kernel.reduce [%r < 3, %s < 4] (%now = %squares : i32, %then = %squares : i32) {
      %byte = kernel.load %a[%i, %r ceildiv 2, %s mod 3] {my.note}
      %wide = arith.extsi %byte : i8 to i32
      %next = arith.addi %now, %wide : i32
      kernel.yield %next, %now
    } {my.note}
    kernel.store %total to %first[%i] {my.note}
    kernel.store %last to %second[%i]
  }
  %lone = kernel.fused []
      outs(%out : tensor<f32> as buffer) {
    %seed = kernel.custom seed() "{{result}} = ({{type}})SEED;" {headers = ["seed.h"]} : f32
    kernel.store %seed to %out[]
  }
  return %sums, %before, %lone : tensor<2xi32>, tensor<2xi32>, tensor<f32>
}
func.func @main(%x: tensor<?x6xf32>, %w: tensor<6x4xf32>, %gain: f32) -> (tensor<?x4xf32>, tensor<?x6xf32>) {
  %y = kernel.fused [%m < ?, %n < 4]
      ins(%a = %x : tensor<?x6xf32> as strided2d, %b = %w : tensor<6x4xf32> as image2d, %g = %gain : f32)
      outs(%out : tensor<?x4xf32>) tile [2, 4] clip top_right {
    %sum = kernel.product %a[%m, k] * %b[k, %n] over [k < 6] : f32
    %scaled = kernel.custom scale(v = %sum, by = %g) "{{result}} = TIMES({{v}}, {{by}});" {macros = ["TIMES(a, b) (a * b)"]} : f32 means {
      %product = arith.mulf %sum, %g : f32
      kernel.yield %product
    }
    kernel.store %scaled to %out[%m, %n]
  }
  %z = kernel.fused [%i < ?, %j < 6]
      ins(%a = %x : tensor<?x6xf32>, %b = %w : tensor<6x4xf32>)
      outs(%out : tensor<?x6xf32>) {
    %blur = kernel.convolution %a[%i, %j + r - 1] * %b[r, 0] over [r < 3] : f32
    %total = kernel.reduce [%k < 6] (%so_far = %blur : f32) {
      %mirrored = kernel.index [-%k + 5]
      %value = kernel.load %a[%i, %mirrored floordiv 2]
      %next = arith.addf %so_far, %value : f32
      kernel.yield %next
    }
    kernel.store %total to %out[%i, %j]
  }
  return %y, %z : tensor<?x4xf32>, tensor<?x6xf32>
}
