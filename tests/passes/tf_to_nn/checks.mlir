// RUN: smelt compile %s --pipeline tf-to-nn -o -
// Assertions go, with their guard and all that only they use; of a known condition, one branch stays.

// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[Y:.*]] = "nn.neg"(%arg0)
// CHECK-NEXT: return %[[Y]]
// CHECK-NOT: func.func
func.func @main(%x: tensor<?xf32>, %ok: tensor<i1>) -> tensor<*xf32> {
  %text = "tf.AsString"(%x) : (tensor<?xf32>) -> tensor<?x!tf_type.string>
  "tf.PrintV2"(%text) : (tensor<?x!tf_type.string>) -> ()
  %guard = "tf.If"(%ok, %ok) {then_branch = @pass, else_branch = @fail} : (tensor<i1>, tensor<i1>) -> tensor<*xi1>
  %unused = "tf.Identity"(%guard) : (tensor<*xi1>) -> tensor<*xi1>
  %no = "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  %y = "tf.StatelessIf"(%no, %x) {then_branch = @unsupported, else_branch = @negate} : (tensor<i1>, tensor<?xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

func.func private @pass(%ok: tensor<*xi1>) -> tensor<*xi1> {
  return %ok : tensor<*xi1>
}

func.func private @fail(%ok: tensor<*xi1>) -> tensor<*xi1> {
  "tf.Assert"(%ok, %ok) : (tensor<*xi1>, tensor<*xi1>) -> ()
  return %ok : tensor<*xi1>
}

func.func private @unsupported(%x: tensor<*xf32>) -> tensor<*xf32> {
  %y = "tf.Cholesky"(%x) : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

func.func private @negate(%x: tensor<*xf32>) -> tensor<*xf32> {
  %y = "tf.Neg"(%x) : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
