// A blur whose result passes through a component that is written in C.
//   stair emit --target cuda examples/kernels/custom.mlir
func.func @main(%picture: tensor<30x45xf32>, %taps: tensor<3x3xf32>) -> tensor<30x45xf32> {
  %blurred = kernel.fused [%y < 30, %x < 45]
      ins(%image = %picture : tensor<30x45xf32> as image2d, %w = %taps : tensor<3x3xf32>)
      outs(%out : tensor<30x45xf32>) {
    %sum = kernel.convolution %image[%y + r - 1, %x + s - 1] * %w[r, s] over [r < 3, s < 3] : f32
    %soft = kernel.custom softsign(v = %sum) "{{result}} = {{v}} / GAIN({{v}});" {macros = ["GAIN(t) (1 + fabs(t))"]} : f32 means {
      %one = arith.constant 1.0 : f32
      %size = math.absf %sum : f32
      %gain = arith.addf %one, %size : f32
      %ratio = arith.divf %sum, %gain : f32
      kernel.yield %ratio
    }
    kernel.store %soft to %out[%y, %x]
  }
  return %blurred : tensor<30x45xf32>
}
