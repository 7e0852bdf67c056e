// RUN: smelt compile %s --pipeline onnx-to-nn --target mlir -o -
// One op means different things in different opsets.

// CHECK-LABEL: func.func @softmax_11
// CHECK: "nn.reshape"{{.*}} -> tensor<2x12xf32>
// CHECK: "nn.softmax"{{.*}}axis = 1
// CHECK: "nn.reshape"{{.*}} -> tensor<2x3x4xf32>
func.func @softmax_11(%x: tensor<2x3x4xf32>) -> !onnx.value {
  %y = "onnx.Softmax"(%x) {opset = 11} : (tensor<2x3x4xf32>) -> !onnx.value
  return %y : !onnx.value
}

// CHECK-LABEL: func.func @softmax_13
// CHECK-NEXT: "nn.softmax"(%arg0) {axis = 2
func.func @softmax_13(%x: tensor<2x3x4xf32>) -> !onnx.value {
  %y = "onnx.Softmax"(%x) {opset = 13} : (tensor<2x3x4xf32>) -> !onnx.value
  return %y : !onnx.value
}
