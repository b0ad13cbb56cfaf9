// Integer and float arithmetic.
func.func @integers(%a: i32, %b: i32) -> (i8, i1, index) {
  %three = arith.constant 3 : i32
  %sum = arith.addi %a, %b overflow<nsw, nuw> : i32
  %third = arith.divsi %sum, %three exact : i32
  %low, %high = arith.mului_extended %third, %b : i32
  %total, %carry = arith.addui_extended %low, %high : i32, i1
  %less = arith.cmpi ult, %total, %a : i32
  %least = arith.select %less, %total, %a : i32
  %byte = arith.trunci %least overflow<nuw> : i32 to i8
  %place = arith.index_cast %least : i32 to index
  return %byte, %carry, %place : i8, i1, index
}

func.func @floats(%x: tensor<2xf32>) -> tensor<2xbf16> {
  %scale = arith.constant dense<[0.5, -0.0]> : tensor<2xf32>
  %scaled = arith.mulf %x, %scale fastmath<nnan,ninf> : tensor<2xf32>
  %flipped = arith.negf %scaled : tensor<2xf32>
  %larger = arith.cmpf ogt, %scaled, %flipped : tensor<2xf32>
  %size = arith.select %larger, %scaled, %flipped : tensor<2xi1>, tensor<2xf32>
  %short = arith.truncf %size toward_zero : tensor<2xf32> to tensor<2xbf16>
  return %short : tensor<2xbf16>
}

func.func @scaled(%x: f32, %scale: f8E8M0FNU) -> f64 {
  %small = arith.scaling_truncf %x, %scale upward : f32, f8E8M0FNU to f4E2M1FN
  %large = arith.scaling_extf %small, %scale : f4E2M1FN, f8E8M0FNU to f32
  %wide = arith.extf %large fastmath<contract> : f32 to f64
  return %wide : f64
}
