// An accelerator, a product and its mapping:  stair cost examples/dataflow/by_hand.mlir --explain
dataflow.architecture @tiny {
  dataflow.memory @DRAM {read_pj_per_value = 64.0, write_pj_per_value = 64.0, read_values_per_cycle = 4.0}
  dataflow.fanout @Rows {mesh = 4, dims = ["M"], multicast = true}
  dataflow.memory @Buffer {capacity_values = 64, read_pj_per_value = 1.0, write_pj_per_value = 1.0}
  dataflow.compute @MAC {mac_pj = 0.25}
}
dataflow.workload @gemm [M = 8, K = 8, N = 8] output[M, N] += weight[M, K] * input[K, N]

// Leave this out, and the mapper writes a better one.
dataflow.mapping @by_hand of @gemm on @tiny {
  dataflow.loops @DRAM [N = 4, M = 2]
  dataflow.loops @Rows [M = 4]
  dataflow.loops @Buffer [K = 8, N = 2]
}
