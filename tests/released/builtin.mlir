// Every builtin type and attribute, and the ops of builtin and func.
#shift = affine_map<(i, j)[n] -> (i - j * 2 + n, -(i + j), (j + 1) floordiv 2 mod 3, i ceildiv n)>
#upper = affine_set<(i)[n] : (n - i - 1 >= 0, i mod 2 == 0)>
!row = tensor<?x4xf32, "sparse">

module @outer attributes {demo.version = 2} {
  func.func private @source(i32 {demo.in}, !row) -> (f32 {demo.out = "x"}) attributes {no_inline}

  func.func @main(%n: i32, %row: !row) -> f32 {
    %x = call @source(%n, %row) : (i32, !row) -> f32
    %f = constant @source : (i32, !row) -> f32
    %y = call_indirect %f(%n, %row) : (i32, !row) -> f32
    %pair:2, %rest = builtin.unrealized_conversion_cast %y : f32 to si7, ui64, index
    "demo.branch"(%pair#1)[^done] <{weight = 0.25 : bf16}> : (ui64) -> ()
  ^done:
    return %x : f32
  }

  "demo.types"() {scalars = [none, f8E4M3FN, tf32, f80, complex<f64>, tuple<i1, tuple<>>, () -> (() -> i1)]} : () -> ()
  "demo.shaped"() {all = [tensor<*xi8>, tensor<0x0xi1>, vector<2x[4]xf16>, memref<*xf32, 2>]} : () -> ()
  "demo.layouts"() {all = [memref<4x?xf32, #shift>, memref<4xf32, strided<[?], offset: 3>, "fast">]} : () -> ()
  "demo.numbers"() {all = [-7 : i8, true, 1.5, 0x7FC00001 : f32, -0.0 : f16, 0.5 : f128, 3 : index]} : () -> ()
  "demo.text"() {"a key" = "tab\09 quote\" é \FF", path = @outer::@"odd name", set = #upper, unit} : () -> ()
  "demo.dense"() {a = dense<[[1, -2], [3, 4]]> : tensor<2x2xi4>, b = dense<(1.0,-2.0)> : tensor<9xcomplex<f32>>} : () -> ()
  "demo.more"() {a = dense<["x", "y"]> : tensor<2x!demo.text>, b = array<f32: 1.0, 2.5>, c = array<i1>} : () -> ()
  "demo.rare"() {a = sparse<[[0, 1]], [2.0]> : tensor<2x2xf32>, b = dense_resource<blob> : tensor<1xi32>} : () -> ()
  "demo.foreign"() <7 : i8> {a = #demo.thing<[a ->  b], "//">, b = distinct[0]<"id">} : () -> () loc(#here)
}
#here = loc(fused<"why">[callsite("f"("a.py":1:2 to 3:4) at "b.py":5:6), "g"])

{-#
  dialect_resources: {
    builtin: {
      blob: "0x0400000007000000"
    }
  }
#-}
