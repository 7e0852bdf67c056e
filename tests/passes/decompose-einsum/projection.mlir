// RUN: smelt compile %s --all-signatures --pipeline 'decompose-einsum,canonicalize,fold-bias-and-scale,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @heads(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.reshape"(%[[D]], %{{[^,]*}})
func.func @heads(%x: tensor<?x5x2xf32>) -> tensor<?x5x2x3xf32> {
  %w = "nn.constant"() {value = dense<[[[-1.125, 0.625, -0.875], [0.875, -0.625, 1.125]], [[-0.375, 1.375, -0.125], [1.625, 0.125, -1.375]]]> : tensor<2x2x3xf32>} : () -> tensor<2x2x3xf32>
  %bias = "nn.constant"() {value = dense<[[1.625, 0.125, -1.375], [0.375, -1.125, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %e = "nn.einsum"(%x, %w) {equation = "abc,cde->abde"}
      : (tensor<?x5x2xf32>, tensor<2x2x3xf32>) -> tensor<?x5x2x3xf32>
  %y = "nn.add"(%e, %bias) : (tensor<?x5x2x3xf32>, tensor<2x3xf32>) -> tensor<?x5x2x3xf32>
  return %y : tensor<?x5x2x3xf32>
}
