dataflow.architecture @tiny {
  dataflow.memory @DRAM {read_pj_per_value = 64.0, write_pj_per_value = 64, read_values_per_cycle = 4.0}
  dataflow.fanout @Rows {mesh = 4, dims = {product = ["M"], convolution = ["P"]}, multicast = true}
  dataflow.memory @Buffer {capacity_values = 64, factor_constraints = {K = {max = 8}}}
  dataflow.compute @MAC {mac_pj = 0.25, macs_per_operation = {divide = 4}}
}
dataflow.workload @gemm [M = 8, K = 8, N = 8] output[M, N] += weight[M, K] * input[K, N]
dataflow.workload @conv [P = 16, R = 3] output[P] += weight[R] * input[2*P + R] {count = 2}
dataflow.mapping @by_hand of @gemm on @tiny attributes {read_initial_output = true} {
  dataflow.loops @DRAM [N = 4, M = 2]
  dataflow.loops @Rows [M = 4]
  dataflow.loops @Buffer [K = 8, N = 2]
}
dataflow.mapping @begun of @conv on @tiny attributes {partial} {
  dataflow.loops @Rows []
}
