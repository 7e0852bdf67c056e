// RUN: smelt compile %s --pipeline 'canonicalize{max-iterations=1}' -o - | FileCheck --check-prefix=ONE
// RUN: smelt compile %s --pipeline canonicalize -o -

// The two bounds can merge only once the relu's other use, which comes later, is found dead.
// ONE: "nn.relu"
// CHECK-NOT: "nn.relu"
// CHECK: "nn.clamp"(%arg0)
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %six = "nn.constant"() {value = dense<6.0> : tensor<f32>} : () -> tensor<f32>
  %r = "nn.relu"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.min"(%r, %six) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %unused = "nn.exp"(%r) : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}
