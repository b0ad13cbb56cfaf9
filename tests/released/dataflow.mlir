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
dataflow.architecture @full {
  dataflow.memory @Main {write_pj_per_value = 9.5, write_values_per_cycle = 2, word_bits = 64, value_bits = 8, area_um2 = 0.0}
  dataflow.fanout @PEs {mesh = 6, dims = ["M", "K"], reduction = true, overlap_multicast = false, power_gating = true}
  dataflow.memory @RF {keeps = ["input", "output"], buffering = 2, leakage_pj_per_cycle = 0.5, halo_after_stationary = false, loop_order = ["_", "K"], factor_constraints = {product = {K = {min = 2, max = 4}}, convolution = {R = {eq = 3}}}}
  dataflow.compute @Lanes {mesh = 2, dims = ["K"], cycles_per_mac = 0.5, leakage_pj_per_cycle = 0.25}
}
dataflow.workload @dot [K = 101] output[] += weight[K] * input[K] {read_initial_output = true}
dataflow.mapping @dot_on_full of @dot on @full attributes {allow_padding = true, objective = "edp", lower_bound = 133.875, checksum = "0ae941276d82"} {
  dataflow.loops @Main [K = 3]
  dataflow.loops @PEs [K = 6]
  dataflow.loops @RF [K = 3]
  dataflow.loops @Lanes [K = 2]
}
dataflow.mapping @bundled of @dot on @simba attributes {partial, free_drains, bounding_box = true} {
}
