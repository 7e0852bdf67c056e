// RUN: smelt compile %s --pipeline 'inline,tf-saved-model-optimize-global-tensors,tf-device-decompose-resource-ops,tf-saved-model-freeze-global-tensors,tf-to-nn,nn-optimize' -o -
// RUN: smelt compile %s --pipeline 'tf-saved-model-optimize-global-tensors,tf-saved-model-freeze-global-tensors,inline,tf-device-decompose-resource-ops,tf-to-nn,nn-optimize' -o -
// RUN: smelt compile %s --pipeline 'tf-device-decompose-resource-ops,tf-saved-model-optimize-global-tensors,tf-saved-model-freeze-global-tensors,inline,tf-to-nn,nn-optimize' -o -

// Both calls share two functions, yet each must see its own variable: 7 - 2.
// CHECK-NOT: global
// CHECK: func.func @main()
// CHECK-NEXT: "nn.constant"() {value = dense<5.0
// CHECK-NEXT: return
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "a", type = tensor<2xf32>, value = dense<7.0> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "b", type = tensor<2xf32>, value = dense<2.0> : tensor<2xf32>} : () -> ()

func.func @main(%a: tensor<!tf_type.resource> {tf_saved_model.bound_input = @a},
    %b: tensor<!tf_type.resource> {tf_saved_model.bound_input = @b}) -> tensor<1xf32> {
  %x = "tf.StatefulPartitionedCall"(%a) {f = @outer} : (tensor<!tf_type.resource>) -> tensor<1xf32>
  %y = "tf.StatefulPartitionedCall"(%b) {f = @outer} : (tensor<!tf_type.resource>) -> tensor<1xf32>
  %z = "tf.Sub"(%x, %y) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  return %z : tensor<1xf32>
}

func.func private @outer(%h: tensor<!tf_type.resource>) -> tensor<1xf32> {
  %y = "tf.StatefulPartitionedCall"(%h) {f = @inner} : (tensor<!tf_type.resource>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

func.func private @inner(%h: tensor<!tf_type.resource>) -> tensor<1xf32> {
  %i = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = "tf.ResourceGather"(%h, %i) : (tensor<!tf_type.resource>, tensor<1xi32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
