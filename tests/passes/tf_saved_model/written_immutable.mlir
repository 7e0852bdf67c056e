// RUN: not smelt compile %s --pipeline tf-saved-model-freeze-global-tensors -o -

// CHECK: 'a' is marked as immutable, but may be written
"tf_saved_model.global_tensor"() {sym_name = "a", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()

func.func @main(%x: tensor<2xf32>, %a: tensor<!tf_type.resource> {tf_saved_model.bound_input = @a}) {
  "tf.AssignVariableOp"(%a, %x) : (tensor<!tf_type.resource>, tensor<2xf32>) -> ()
  return
}
