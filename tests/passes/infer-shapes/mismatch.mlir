// RUN: not smelt compile %s --input-shape arg0=2 --pipeline infer-shapes -o -

// CHECK: 'nn.add'
func.func @main(%x: tensor<?xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %e = "nn.exp"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %y = "nn.add"(%e, %z) : (tensor<?xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}
