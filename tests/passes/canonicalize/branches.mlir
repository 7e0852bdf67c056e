// RUN: smelt compile %s --pipeline canonicalize -o -

"nn.global"() {sym_name = "state", value = dense<1.0> : tensor<f32>} : () -> ()

// The branch that is taken keeps its effects, and so does an op of an unknown dialect.
// CHECK-LABEL: func.func @main(
// CHECK-NEXT: "nn.store"(%arg0)
// CHECK-NEXT: %[[Y:.*]] = "nn.neg"(%arg0)
// CHECK-NEXT: "user.log"(%arg0)
// CHECK-NEXT: return %[[Y]]
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %no = "nn.constant"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  %y = "nn.if"(%no) ({
    %a = "nn.exp"(%x) : (tensor<f32>) -> tensor<f32>
    "nn.yield"(%a) : (tensor<f32>) -> ()
  }, {
    "nn.store"(%x) {global = @state} : (tensor<f32>) -> ()
    %b = "nn.neg"(%x) : (tensor<f32>) -> tensor<f32>
    "nn.yield"(%b) : (tensor<f32>) -> ()
  }) : (tensor<i1>) -> tensor<f32>
  %logged = "user.log"(%x) : (tensor<f32>) -> tensor<f32>
  %unused = "nn.load"() {global = @state} : () -> tensor<f32>
  return %y : tensor<f32>
}
