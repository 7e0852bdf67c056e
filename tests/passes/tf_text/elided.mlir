// RUN: not smelt compile %s -o %t.tflite
// The variable's value lies in a checkpoint.
// CHECK: tensor<64xf32> constant was elided
module attributes {tf.versions = {producer = 2129 : i32}} {
  func.func @main(%x: tensor<64xf32>) -> tensor<*xf32> {
    %0 = "tf.VarHandleOp"() <{container = "", shared_name = "w"}> : () -> tensor<!tf_type.resource<tensor<64xf32>>>
    %1 = "tf.ReadVariableOp"(%0) : (tensor<!tf_type.resource<tensor<64xf32>>>) -> tensor<*xf32>
    %2 = "tf.Mul"(%x, %1) : (tensor<64xf32>, tensor<*xf32>) -> tensor<*xf32>
    return %2 : tensor<*xf32>
  }
}
