// RUN: smelt compile %s --pipeline 'tf-saved-model-optimize-global-tensors,tf-saved-model-freeze-global-tensors' -o -

// Which variable the body reads depends on the round, so neither can become a constant.
// CHECK: {is_mutable, sym_name = "a"
// CHECK: {is_mutable, sym_name = "b"
// CHECK-NOT: tf.Const
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "a", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "b", type = tensor<2xf32>, value = dense<2.0> : tensor<2xf32>} : () -> ()

func.func @main(%x: tensor<2xf32>, %a: tensor<!tf_type.resource> {tf_saved_model.bound_input = @a},
    %b: tensor<!tf_type.resource> {tf_saved_model.bound_input = @b}) -> tensor<2xf32> {
  %r:3 = "tf.While"(%x, %a, %b) {cond = @test, body = @step} : (tensor<2xf32>, tensor<!tf_type.resource>, tensor<!tf_type.resource>) -> (tensor<2xf32>, tensor<!tf_type.resource>, tensor<!tf_type.resource>)
  return %r#0 : tensor<2xf32>
}

func.func private @test(%x: tensor<2xf32>, %a: tensor<!tf_type.resource>, %b: tensor<!tf_type.resource>) -> tensor<i1> {
  %go = "tf.Frobnicate"(%x) : (tensor<2xf32>) -> tensor<i1>
  return %go : tensor<i1>
}

func.func private @step(%x: tensor<2xf32>, %a: tensor<!tf_type.resource>, %b: tensor<!tf_type.resource>) -> (tensor<2xf32>, tensor<!tf_type.resource>, tensor<!tf_type.resource>) {
  %y = "tf.ReadVariableOp"(%a) : (tensor<!tf_type.resource>) -> tensor<2xf32>
  return %y, %b, %a : tensor<2xf32>, tensor<!tf_type.resource>, tensor<!tf_type.resource>
}
