// RUN: smelt compile %s --input-shape arg0=2,3 --pipeline infer-shapes -o -

// The branch that squeezes is valid only at a size of 1. The branches of the second op agree on one axis.
// CHECK-LABEL: func.func @main(
// CHECK-SAME: -> (tensor<2xf32>{{.*}}, tensor<?x3xf32>
// CHECK-NOT: "nn.squeeze"
// CHECK: "nn.reduce_sum"
// CHECK-NEXT: "nn.if"(%arg1)
func.func @main(%x: tensor<?x?xf32>, %go: tensor<i1>) -> (tensor<?xf32>, tensor<?x?xf32>) {
  %e = "nn.exp"(%x) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %sizes = "nn.shape"(%e) : (tensor<?x?xf32>) -> tensor<2xi32>
  %width = "nn.gather"(%sizes, %one) {axis = 0} : (tensor<2xi32>, tensor<i32>) -> tensor<i32>
  %narrow = "nn.equal"(%width, %one) : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %y = "nn.if"(%narrow) ({
    %a = "nn.squeeze"(%e) {axes = [1]} : (tensor<?x?xf32>) -> tensor<?xf32>
    "nn.yield"(%a) : (tensor<?xf32>) -> ()
  }, {
    %b = "nn.reduce_sum"(%e) {axes = [1]} : (tensor<?x?xf32>) -> tensor<?xf32>
    "nn.yield"(%b) : (tensor<?xf32>) -> ()
  }) : (tensor<i1>) -> tensor<?xf32>
  %z = "nn.if"(%go) ({
    %c = "nn.concat"(%e, %e) {axis = 0} : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    "nn.yield"(%c) : (tensor<?x?xf32>) -> ()
  }, {
    "nn.yield"(%e) : (tensor<?x?xf32>) -> ()
  }) : (tensor<i1>) -> tensor<?x?xf32>
  return %y, %z : tensor<?xf32>, tensor<?x?xf32>
}
