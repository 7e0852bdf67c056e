// RUN: smelt compile %s --pipeline '' --target mlir -o %t
// RUN: smelt compile %t --pipeline '' -o -
// Every kind of attribute, type and region reads back as it was printed.

// CHECK: module attributes {test.note = "caf\C3\A9 \22x\22\0A"} {
// CHECK-NEXT: func.func @"odd name"(%arg0: tensor<?x3xf32> {smelt.name = "x"}, %arg1: tensor<*x!tf_type.string>) -> (tensor<f32> {smelt.name = "y"}) attributes {test.flag} {
module attributes {test.note = "café \"x\"\n"} {
  func.func @"odd name"(%x: tensor<?x3xf32> {smelt.name = "x"}, %s: tensor<*x!tf_type.string>) -> (tensor<f32> {smelt.name = "y"}) attributes {test.flag} {
    // CHECK-NEXT: {a = -9223372036854775808, b = 255 : ui8, c = 0.1 : f32, d = 1.0e+300 : f64, e = 0xFF800000 : f32, f = true, g, h = [], i = [1, -2], j = ["s", 1 : i32, @helper], k = {x = f16}, l = #test.thing<"a>", (b) -> c>}
    "test.attributes"() <{l = #test.thing<"a>", (b) -> c>}> {a = -9223372036854775808 : i64, b = 255 : ui8, c = 1.0e-1 : f32, d = 1.0e300, e = 0xFF800000 : f32, f = true, g = unit, h = [], i = [1, -2], j = ["s", 1 : i32, @helper], k = {x = f16}} : () -> ()
    // CHECK-NEXT: {a = dense<{{\[\[}}1, -1], [3, 4]]> : tensor<2x2xi8>, b = dense<> : tensor<0x3xf32>, c = dense<2.5> : tensor<1000x1000xbf16>, d = dense<[true, false]> : tensor<2xi1>, e = dense<[1.0, -2.0]> : tensor<2xf32>, f = dense<[65504.0, 5.960464e-08, -0.0]> : tensor<3xf16>}
    "test.constants"() {a = dense<[[1, 255], [3, 4]]> : tensor<2x2xi8>, b = dense<> : tensor<0x3xf32>, c = dense<2.5> : tensor<1000x1000xbf16>, d = dense<[true, false]> : tensor<2xi1>, e = dense<"0x0000803F000000C0"> : tensor<2xf32>, f = dense<[65519.0, 6.0e-8, -0.0]> : tensor<3xf16>} : () -> ()
    // CHECK-NEXT: dense_resource<layer_1_kernel> : tensor<33xui8>} : () -> tensor<33x!quant.uniform<u8:f32, 0.5:128>> loc("layer 1/kernel")
    %w = "test.weights"() {value = dense_resource<blob> : tensor<33xui8>} : () -> tensor<33x!quant.uniform<u8:f32, 0.5:128>> loc("layer 1/kernel")
    // CHECK-NEXT: %1, %2 = "test.regions"(%arg0) ({
    // CHECK-NEXT: ^bb0(%3: tensor<2x!quant.uniform<i8:f32:0, {0.5, 0.25:-1}>>):
    // CHECK-NEXT: "test.end"(%3, %arg0)
    // CHECK-NEXT: }, {
    // CHECK-NEXT: }) : (tensor<?x3xf32>) -> (none, tensor<f32>)
    %pair:2 = "test.regions"(%x) ({
    ^entry(%q: tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.5, 0.25:-1}>>):
      "test.end"(%q, %x) : (tensor<2x!quant.uniform<i8:f32:0, {0.5, 0.25:-1}>>, tensor<?x3xf32>) -> ()
    }, {}) : (tensor<?x3xf32>) -> (none, tensor<f32>) loc("file.py":3:4)
    // CHECK-NEXT: %4 = "nn.call"(%2) {callee = @helper}
    %y = call @helper(%pair#1) : (tensor<f32>) -> tensor<f32>
    return %y : tensor<f32>
  }
  // CHECK: func.func private @helper(%arg0: tensor<f32>) -> tensor<f32> {
  "func.func"() <{function_type = (tensor<f32>) -> tensor<f32>, sym_name = "helper", sym_visibility = "private"}> ({
  ^bb0(%a: tensor<f32>):
    "func.return"(%a) : (tensor<f32>) -> ()
  }) : () -> ()
}
// CHECK: layer_1_kernel: "0x10000000000102030405060708090A0B0C0D0E0F101112131415161718191A1B1C1D1E1F20"
{-#
  dialect_resources: { builtin: { blob: "0x01000000000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f20" } }
#-}
