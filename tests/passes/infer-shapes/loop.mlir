// RUN: smelt compile %s --input-shape arg0=2,3 --pipeline infer-shapes -o -

// The first carried value keeps its sizes. The second grows along one axis, and the third takes the second's.
// CHECK-LABEL: func.func @main(
// CHECK-SAME: -> (tensor<2x3xf32>{{.*}}, tensor<?x3xf32>{{.*}}, tensor<?x3xf32>
// CHECK: "nn.exp"(%arg0) : (tensor<2x3xf32>) -> tensor<2x3xf32>
// CHECK: "nn.neg"(%{{.*}}) : (tensor<2x3xf32>) -> tensor<2x3xf32>
// CHECK: "nn.concat"(%{{.*}}, %{{.*}}) {{.*}} : (tensor<?x3xf32>, tensor<2x3xf32>) -> tensor<?x3xf32>
func.func @main(%x: tensor<?x?xf32>, %go: tensor<i1>) -> (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) {
  %e = "nn.exp"(%x) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %kept, %grown, %behind = "nn.while"(%e, %e, %e) ({
  ^bb0(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>):
    "nn.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%p: tensor<?x?xf32>, %q: tensor<?x?xf32>, %r: tensor<?x?xf32>):
    %n = "nn.neg"(%p) : (tensor<?x?xf32>) -> tensor<?x?xf32>
    %j = "nn.concat"(%q, %p) {axis = 0} : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    "nn.yield"(%n, %j, %q) : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> ()
  }) : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>)
  return %kept, %grown, %behind : tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>
}
