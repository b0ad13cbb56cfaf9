// Attention in linalg, which fuses into three kernels: a product, a softmax and a product.
//   stair opt -p 'fuse{explain}' examples/kernels/attention.mlir
//   stair cost --fused --arch eyeriss examples/kernels/attention.mlir
func.func @main(%q: tensor<64x32xf32>, %k: tensor<64x32xf32>, %v: tensor<64x32xf32>) -> tensor<64x32xf32> {
  %blank = tensor.empty() : tensor<32x64xf32>
  %keys = linalg.transpose ins(%k : tensor<64x32xf32>) outs(%blank : tensor<32x64xf32>) permutation = [1, 0]
  %square = arith.constant dense<0.0> : tensor<64x64xf32>
  %scores = linalg.matmul ins(%q, %keys : tensor<64x32xf32>, tensor<32x64xf32>) outs(%square : tensor<64x64xf32>) -> tensor<64x64xf32>
  %scale = arith.constant dense<0.17677669> : tensor<64x64xf32>
  %scaled = linalg.mul ins(%scores, %scale : tensor<64x64xf32>, tensor<64x64xf32>) outs(%square : tensor<64x64xf32>) -> tensor<64x64xf32>
  %weights = linalg.softmax dimension(1) ins(%scaled : tensor<64x64xf32>) outs(%square : tensor<64x64xf32>) -> tensor<64x64xf32>
  %zeros = arith.constant dense<0.0> : tensor<64x32xf32>
  %mixed = linalg.matmul ins(%weights, %v : tensor<64x64xf32>, tensor<64x32xf32>) outs(%zeros : tensor<64x32xf32>) -> tensor<64x32xf32>
  return %mixed : tensor<64x32xf32>
}
