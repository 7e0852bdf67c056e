// RUN: not smelt compile %s --pipeline tf-functionalize-control-flow -o -
// CHECK: enter: error: 'tf.Enter' begins a loop that lacks a LoopCond
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Enter"(%x) {frame_name = "loop"} : (tensor<f32>) -> tensor<f32> loc("enter")
  %1 = "tf.Merge"(%0) : (tensor<f32>) -> tensor<f32>
  %2:2 = "tf.Switch"(%1, %1) : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  %3 = "tf.Exit"(%2#0) : (tensor<f32>) -> tensor<f32>
  "tf.NextIteration"(%2#1, %1) : (tensor<f32>, tensor<f32>) -> ()
  return %3 : tensor<f32>
}
