{
 (%0) = "pd_op.full" () {dtype:(pd_op.DataType)bool,place:(pd_op.Place)Place(gpu:0),shape:(pd_op.IntArray)[1],value:(Float)1} : () -> pd_op.tensor<1xb>
 (%1) = "pd_op.while"(cond=%0, inputs=%0) { 
 ^%arg0
   (%2) = pd_op.if (%arg0) -> pd_op.tensor<1xb>{
   (%3) = "pd_op.logical_not" (%arg0) {} : (pd_op.tensor<1xb>) -> pd_op.tensor<1xb>
   () = "cf.yield" (%3) {} : (pd_op.tensor<1xb>) -> 
 } else {
   () = "cf.yield" (%arg0) {} : (pd_op.tensor<1xb>) -> 
 }
   () = "cf.yield" (%2, %2) {} : (pd_op.tensor<1xb>, pd_op.tensor<1xb>) -> 
 }
}
