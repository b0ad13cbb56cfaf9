{
    (%0) = "builtin.parameter" () {parameter_name:"fc.w_0"} : () -> tensor<4x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"x",shape:[-1,4]} : () -> tensor<-1x4xf32>
    (%2) = "pd_op.matmul" (%1, %0) {transpose_y:false} : (tensor<-1x4xf32>, tensor<4x2xf32>) -> tensor<-1x2xf32>
}
