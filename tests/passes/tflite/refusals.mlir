// RUN: not smelt compile %s -o %t.tflite
// CHECK: 3 ops cannot be converted to TFLite: nn.exp, nn.if
// CHECK-NEXT: nn.exp (2: 'first', 'second'): TFLite has no kernel for float64; have the model compute in float32
// CHECK-NEXT: nn.if (1: 'choice'): not supported
func.func @main(%x: tensor<3xf64>, %c: tensor<i1>) -> tensor<3xf64> {
  %0 = "nn.exp"(%x) : (tensor<3xf64>) -> tensor<3xf64> loc("first")
  %1 = "nn.exp"(%0) : (tensor<3xf64>) -> tensor<3xf64> loc("second")
  %2 = "nn.if"(%c) ({
    "nn.yield"(%0) : (tensor<3xf64>) -> ()
  }, {
    "nn.yield"(%1) : (tensor<3xf64>) -> ()
  }) : (tensor<i1>) -> tensor<3xf64> loc("choice")
  return %2 : tensor<3xf64>
}
