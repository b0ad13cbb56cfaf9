module attributes {pir.style = "3.3"} {
  "pir.program"() ({
  ^bb0(%kwarg_go: tensor<i1>):
    %null = "pir.null"() : () -> !pir.null
    %stack, %in, %out = "pir.cf.stack_create"() : () -> (!pir.stack, !pir.inlet, !pir.outlet)
    %x = "pd_op.data"() {dtype = #pd_op.dtype<"float32">, layout = #pd_op.layout<"NCHW">, place = #pd_op.place<"gpu:0">, shape = #pd_op.int_array<[-1, 3]>} : () -> tensor<?x3xf32>
    %both = "pir.combine"(%x, %null) : (tensor<?x3xf32>, !pir.null) -> !pir.vec<[tensor<?x3xf32>, !pir.null]>
    %array = "pd_op.create_array"() {at = #pir.pointer<16>, none = #pir.null, z = #pir.complex<1.0 : f32, 2.0 : f32>} : () -> !pd_op.tensor_array<f32>
    %rows = "my.rows"() {mesh = #pir.foreign<"(my.Mesh)[2,2]">} : () -> !pir.foreign<"pd_op.selectedrows<2x3xf32>">
    %last = "pd_op.while"(%kwarg_go, %x) ({
    ^bb0(%carried: tensor<?x3xf32>):
      "pd_op.if"(%kwarg_go) ({
      ^bb0:
      }, {
        "pir.cf.yield"() : () -> ()
      }) : (tensor<i1>) -> ()
      "pir.cf.yield"(%kwarg_go, %carried) : (tensor<i1>, tensor<?x3xf32>) -> ()
    }) {pir.argument_attributes = [{stop_gradient = true}]} : (tensor<i1>, tensor<?x3xf32>) -> tensor<?x3xf32>
  }) {stair.keywords = [[0, 0, 0, "go"]]} : () -> ()
}
