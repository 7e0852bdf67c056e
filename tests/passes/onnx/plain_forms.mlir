// RUN: smelt compile %s --pipeline 'onnx-to-nn,constant-fold' --target mlir -o -
// What the model does not need costs nothing at run time.

// Indices that cannot be negative are not wrapped.
// CHECK-LABEL: func.func @gather_arg_max
// CHECK: %[[INDEX:.*]] = "nn.arg_max"
// CHECK-NEXT: "nn.gather"(%arg0, %[[INDEX]])
func.func @gather_arg_max(%x: tensor<?x5xf32>) -> !onnx.value {
  %i = "onnx.ArgMax"(%x) {keepdims = 0} : (tensor<?x5xf32>) -> !onnx.value
  %y = "onnx.Gather"(%x, %i) : (tensor<?x5xf32>, !onnx.value) -> !onnx.value
  return %y : !onnx.value
}

// Whole scales become sizes, on the axes that change.
// CHECK-LABEL: func.func @resize
// CHECK: "nn.resize"(%arg0, %{{[^,]*}}) {axes = [2, 3]}{{.*}} -> tensor<?x3x8x15xf32>
func.func @resize(%x: tensor<?x3x4x5xf32>) -> !onnx.value {
  %roi = "onnx.NoValue"() : () -> none
  %scales = "onnx.Constant"() {value_floats = [1.0 : f32, 1.0 : f32, 2.0 : f32, 3.0 : f32]} : () -> !onnx.value
  %y = "onnx.Resize"(%x, %roi, %scales) {mode = "linear", coordinate_transformation_mode = "pytorch_half_pixel"}
      : (tensor<?x3x4x5xf32>, none, !onnx.value) -> !onnx.value
  return %y : !onnx.value
}

// The inputs of all steps are projected at once, and the outputs go into one tensor.
// CHECK-LABEL: func.func @rnn
// CHECK: "nn.dense"(%arg0, {{.*}} -> tensor<?x2x4xf32>
// CHECK: "nn.while"
// CHECK: "nn.dense"{{.*}} -> tensor<2x4xf32>
// CHECK: "nn.update_slice"
func.func @rnn(%x: tensor<?x2x3xf32>, %w: tensor<1x4x3xf32>, %r: tensor<1x4x4xf32>) -> !onnx.value {
  %y = "onnx.RNN"(%x, %w, %r) : (tensor<?x2x3xf32>, tensor<1x4x3xf32>, tensor<1x4x4xf32>) -> !onnx.value
  return %y : !onnx.value
}
