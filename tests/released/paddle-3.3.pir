{
    ^kw:
        %kwarg_scale.w_0 {stop_gradient:false}
        %kwarg_x@GRAD {}
    (%stack_0, %inlet_0, %outlet_0) = "cf.stack_create" () {} : () -> cf.stack, cf.inlet, cf.outlet
    (%0) = "pd_op.data" () {dtype:bool,name:"say \"go\"",place:Place(undefined:0),shape:[1]} : () -> tensor<1xb>
    (%1) = "pd_op.while" (cond=%0, inputs=%kwarg_x@GRAD) { 
    ^%arg_0 {stop_gradient:true}
        (%2, %3) = "pd_op.dropout" (%arg_0, <<NULL VALUE>>) {p:0.25,seed:7} : (tensor<-1x5xf16>, <<NULL TYPE>>) -> tensor<-1x5xf16>, <<NULL TYPE>>
        (%4) = "pd_op.if" (%0) {stop_gradient:[true]} -> tensor<-1x5xf16> {
            () = "cf.tuple_push" (%inlet_0, %2) {} : (cf.inlet, tensor<-1x5xf16>) -> 
            () = "cf.yield" (%2) {} : (tensor<-1x5xf16>) -> 
        } else {
            () = "cf.yield" (%kwarg_scale.w_0) {} : (tensor<-1x5xf16>) -> 
        }
        () = "cf.yield" (%0, %4) {} : (tensor<1xb>, tensor<-1x5xf16>) -> 
    }
    () = "pd_op.if" (%0) {} ->  {
        (%5) = "pd_op.assign_value" () {layout:NHWC,values:[real:1 imag:-2.5,1e-07,-0,-inf]} : () -> tensor<4xc128>
    } else {
    }
    (%6) = "pd_op.pylayer" (%1) {backward_function_id:3} -> vec[tensor<-1x5xf16>] {
        (%7) = "builtin.combine" (%1) {} : (tensor<-1x5xf16>) -> vec[tensor<-1x5xf16>]
        () = "cf.yield" (%7) {} : (vec[tensor<-1x5xf16>]) -> 
    }
}
