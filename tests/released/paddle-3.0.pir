{
    ^kw:%kwarg_go, %kwarg_x
    (%0) = "pd_op.while" (cond=%kwarg_go, inputs=%kwarg_x) { 
    ^%arg_0
        (%1) = "pd_op.mean" (%arg_0) {axis:(pd_op.IntArray)[],dtype:(pd_op.DataType)Undefined} : (builtin.tensor<f64>) -> builtin.tensor<f64>
        () = "cf.yield" (%kwarg_go, %1) {} : (builtin.tensor<b>, builtin.tensor<f64>) -> 
    }
    (%2) = pd_op.pylayer (%0) {backward_function_id:(Int32)3} -> builtin.tensor<f64>{
      () = "cf.yield" (%0) {} : (builtin.tensor<f64>) -> 
 }
    (%3) = "test.group" () {at:(Pointer)0x7f00beef,count:(Index)4,none:<#AttrNull>,of:vec[bf16,index]} : () -> pd_op.tensor_array<u8>
    {
        (%4) = "test.rows" () {bias:(Float)0.1,step:(Int64)-3,z:(Complex64)real:0 imag:1} : () -> pd_op.selectedrows<2x3xf32>
    }

}
