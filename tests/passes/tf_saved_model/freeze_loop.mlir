// RUN: smelt compile %s --pipeline tf-saved-model-freeze-global-tensors -o -

// The loop goes on carrying the mutable variable, and no longer the other.
// CHECK-NOT: "weight"
// CHECK: sym_name = "state"
// CHECK: func.func @main(%arg0: tensor<2xf32>, %arg1: {{[^,]*}})
// CHECK-NEXT: "tf.While"(%arg0, %arg1)
// CHECK-NEXT: "tf.Const"() {value = dense<3.0
// CHECK: func.func private @test(%arg0: tensor<2xf32>, %arg1: tensor<!tf_type.resource>) ->
// CHECK: func.func private @step(%arg0: tensor<2xf32>, %arg1: tensor<!tf_type.resource>) ->
// CHECK-NEXT: %[[W:.*]] = "tf.Const"() {value = dense<3.0
// CHECK-NEXT: "tf.AssignVariableOp"(%arg1, %[[W]])
// CHECK-NEXT: return %arg0, %arg1 :
"tf_saved_model.global_tensor"() {sym_name = "weight", type = tensor<2xf32>, value = dense<3.0> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "state", type = tensor<2xf32>, value = dense<4.0> : tensor<2xf32>} : () -> ()

func.func @main(%x: tensor<2xf32>, %weight: tensor<!tf_type.resource> {tf_saved_model.bound_input = @weight},
    %state: tensor<!tf_type.resource> {tf_saved_model.bound_input = @state}) -> (tensor<2xf32>, tensor<2xf32>) {
  %r:3 = "tf.While"(%x, %weight, %state) {cond = @test, body = @step} : (tensor<2xf32>, tensor<!tf_type.resource>, tensor<!tf_type.resource>) -> (tensor<2xf32>, tensor<!tf_type.resource>, tensor<!tf_type.resource>)
  %after = "tf.ReadVariableOp"(%r#1) : (tensor<!tf_type.resource>) -> tensor<2xf32>
  return %r#0, %after : tensor<2xf32>, tensor<2xf32>
}

func.func private @test(%x: tensor<2xf32>, %w: tensor<!tf_type.resource>, %s: tensor<!tf_type.resource>) -> tensor<i1> {
  %go = "tf.Frobnicate"(%x) : (tensor<2xf32>) -> tensor<i1>
  return %go : tensor<i1>
}

func.func private @step(%x: tensor<2xf32>, %w: tensor<!tf_type.resource>, %s: tensor<!tf_type.resource>) -> (tensor<2xf32>, tensor<!tf_type.resource>, tensor<!tf_type.resource>) {
  %y = "tf.ReadVariableOp"(%w) : (tensor<!tf_type.resource>) -> tensor<2xf32>
  "tf.AssignVariableOp"(%s, %y) : (tensor<!tf_type.resource>, tensor<2xf32>) -> ()
  %copy = "tf.Identity"(%w) : (tensor<!tf_type.resource>) -> tensor<!tf_type.resource>
  return %x, %copy, %s : tensor<2xf32>, tensor<!tf_type.resource>, tensor<!tf_type.resource>
}
