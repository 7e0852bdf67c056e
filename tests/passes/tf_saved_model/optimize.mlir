// RUN: smelt compile %s --pipeline tf-saved-model-optimize-global-tensors -o -

// One function returns both a variable that is then written and one that is only read.
// CHECK-NOT: "unused"
// CHECK: {sym_name = "read"
// CHECK-NEXT: {is_mutable, sym_name = "written"
// CHECK-NEXT: {is_mutable, sym_name = "written_elsewhere"
// CHECK-NEXT: {is_mutable, sym_name = "written_in_branch"
// CHECK-NEXT: {is_mutable, sym_name = "given_to_unknown_op"
// CHECK-NEXT: func.func @main
// CHECK-NOT: @unused
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "unused", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "read", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "written", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "written_elsewhere", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "written_in_branch", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "given_to_unknown_op", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()

func.func @main(%x: tensor<2xf32>, %c: tensor<i1>,
    %unused: tensor<!tf_type.resource> {tf_saved_model.bound_input = @unused},
    %read: tensor<!tf_type.resource> {tf_saved_model.bound_input = @read},
    %written: tensor<!tf_type.resource> {tf_saved_model.bound_input = @written},
    %written_elsewhere: tensor<!tf_type.resource> {tf_saved_model.bound_input = @written_elsewhere},
    %written_in_branch: tensor<!tf_type.resource> {tf_saved_model.bound_input = @written_in_branch},
    %given_to_unknown_op: tensor<!tf_type.resource> {tf_saved_model.bound_input = @given_to_unknown_op}) -> (tensor<2xf32>, tensor<2xf32>) {
  %a = "tf.StatefulPartitionedCall"(%read) {f = @same} : (tensor<!tf_type.resource>) -> tensor<!tf_type.resource>
  %b = "tf.StatefulPartitionedCall"(%written) {f = @same} : (tensor<!tf_type.resource>) -> tensor<!tf_type.resource>
  "tf.AssignAddVariableOp"(%b, %x) : (tensor<!tf_type.resource>, tensor<2xf32>) -> ()
  "tf.If"(%c, %written_in_branch, %x) {then_branch = @keep, else_branch = @store} : (tensor<i1>, tensor<!tf_type.resource>, tensor<2xf32>) -> ()
  "tf.Frobnicate"(%given_to_unknown_op) : (tensor<!tf_type.resource>) -> ()
  %y = "tf.ReadVariableOp"(%a) : (tensor<!tf_type.resource>) -> tensor<2xf32>
  %z = "tf.ReadVariableOp"(%written_elsewhere) : (tensor<!tf_type.resource>) -> tensor<2xf32>
  return %y, %z : tensor<2xf32>, tensor<2xf32>
}

func.func @update(%x: tensor<2xf32>, %written_elsewhere: tensor<!tf_type.resource> {tf_saved_model.bound_input = @written_elsewhere}) {
  "tf.StatefulPartitionedCall"(%written_elsewhere, %x) {f = @store} : (tensor<!tf_type.resource>, tensor<2xf32>) -> ()
  return
}

func.func private @same(%h: tensor<!tf_type.resource>) -> tensor<!tf_type.resource> {
  %copy = "tf.Identity"(%h) : (tensor<!tf_type.resource>) -> tensor<!tf_type.resource>
  return %copy : tensor<!tf_type.resource>
}

func.func private @keep(%h: tensor<!tf_type.resource>, %x: tensor<2xf32>) {
  return
}

func.func private @store(%h: tensor<!tf_type.resource>, %x: tensor<2xf32>) {
  "tf.AssignVariableOp"(%h, %x) : (tensor<!tf_type.resource>, tensor<2xf32>) -> ()
  return
}
