// RUN: smelt compile %s --pipeline inline -o - | FileCheck %s --implicit-check-not='"nn.call"'

// Calls nest and stand in regions, and the callees take any length.
// CHECK-LABEL: func.func @main(
// CHECK: %[[A:.*]] = "nn.exp"(%{{arg[0-9]+}})
// CHECK: %[[B:.*]] = "nn.exp"(%[[A]])
// CHECK: "nn.if"
// CHECK: %[[C:.*]] = "nn.exp"(%[[B]])
// CHECK: "nn.yield"(%[[C]])
func.func @main(%x: tensor<3xf32>, %c: tensor<i1>) -> tensor<?xf32> {
  %a = "nn.call"(%x) {callee = @twice} : (tensor<3xf32>) -> tensor<?xf32>
  %y = "nn.if"(%c) ({
    %b = "nn.call"(%a) {callee = @once} : (tensor<?xf32>) -> tensor<?xf32>
    "nn.yield"(%b) : (tensor<?xf32>) -> ()
  }, {
    "nn.yield"(%a) : (tensor<?xf32>) -> ()
  }) : (tensor<i1>) -> tensor<?xf32>
  "user.keep"() {function = @kept} : () -> ()
  return %y : tensor<?xf32>
}

// CHECK-NOT: @twice
// CHECK-NOT: @once
func.func private @twice(%x: tensor<?xf32>) -> tensor<?xf32> {
  %a = "nn.call"(%x) {callee = @once} : (tensor<?xf32>) -> tensor<?xf32>
  %y = "nn.call"(%a) {callee = @once} : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

func.func private @once(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "nn.exp"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// Something other than a call names this one.
// CHECK-LABEL: func.func private @kept(
// CHECK: "nn.exp"(%{{arg[0-9]+}})
func.func private @kept(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "nn.call"(%x) {callee = @once} : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
