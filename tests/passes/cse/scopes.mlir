// RUN: smelt compile %s --all-signatures --pipeline cse -o -

"nn.global"() {sym_name = "state", value = dense<1.0> : tensor<f32>} : () -> ()

// A region sees what stands before it, but nothing sees into a region.
// CHECK-LABEL: func.func @regions(
// CHECK: %[[OUTER:.*]] = "nn.exp"(%arg0)
// CHECK-NEXT: "nn.if"
// CHECK-NEXT: "nn.add"(%[[OUTER]], %arg0)
// CHECK: "nn.add"(%[[OUTER]], %arg0)
// CHECK: "nn.add"(%[[OUTER]], %arg0)
func.func @regions(%x: tensor<f32>, %c: tensor<i1>) -> (tensor<f32>, tensor<f32>) {
  %outer = "nn.exp"(%x) : (tensor<f32>) -> tensor<f32>
  %y = "nn.if"(%c) ({
    %inner = "nn.exp"(%x) : (tensor<f32>) -> tensor<f32>
    %first = "nn.add"(%inner, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "nn.yield"(%first) : (tensor<f32>) -> ()
  }, {
    %second = "nn.add"(%outer, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "nn.yield"(%second) : (tensor<f32>) -> ()
  }) : (tensor<i1>) -> tensor<f32>
  %after = "nn.add"(%outer, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %y, %after : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func.func @effects(
// CHECK: %[[OLD:.*]] = "nn.load"
// CHECK: %[[NEW:.*]] = "nn.load"
// CHECK: return %[[OLD]], %[[NEW]]
func.func @effects(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %old = "nn.load"() {global = @state} : () -> tensor<f32>
  "nn.store"(%x) {global = @state} : (tensor<f32>) -> ()
  %new = "nn.load"() {global = @state} : () -> tensor<f32>
  return %old, %new : tensor<f32>, tensor<f32>
}
