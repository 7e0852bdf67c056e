// RUN: smelt compile %s --input-order 'z, arg0,a' --check-each --target mlir -o -
// The unnamed input keeps the name of its old position.
// CHECK: @main(%[[Z:.*]]: tensor<2xf32> {smelt.name = "z"}, %[[X:.*]]: tensor<1xf32> {smelt.name = "arg0"}, %[[A:.*]]: tensor<2xf32> {smelt.name = "a"})
// CHECK: %[[D:.*]] = "nn.sub"(%[[Z]], %[[A]])
// CHECK: "nn.div"(%[[D]], %[[X]])
func.func @main(%x: tensor<1xf32>, %a: tensor<2xf32> {smelt.name = "a"}, %z: tensor<2xf32> {smelt.name = "z"}) -> tensor<2xf32> {
  %d = "nn.sub"(%z, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %q = "nn.div"(%d, %x) : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  return %q : tensor<2xf32>
}
