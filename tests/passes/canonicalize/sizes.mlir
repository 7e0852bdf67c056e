// RUN: smelt compile %s --pipeline canonicalize -o - | FileCheck

// A layer that is only measured is not computed.
// CHECK-LABEL: @only_measured
// CHECK-NOT: nn.dense
// CHECK: "nn.shape"(%arg0)
// CHECK-NOT: nn.dense
// CHECK: return
func.func @only_measured(%x: tensor<?x4xf32>, %w: tensor<8x4xf32>, %b: tensor<8xf32>) -> tensor<2xi32> {
  %0 = "nn.dense"(%x, %w, %b) : (tensor<?x4xf32>, tensor<8x4xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  %1 = "nn.shape"(%0) : (tensor<?x8xf32>) -> tensor<2xi32>
  return %1 : tensor<2xi32>
}

// CHECK-LABEL: @also_read
// CHECK: "nn.dense"
// CHECK-NOT: nn.concat
// CHECK: return
func.func @also_read(%x: tensor<?x4xf32>, %w: tensor<8x4xf32>, %b: tensor<8xf32>) -> (tensor<?x8xf32>, tensor<2xi32>) {
  %0 = "nn.dense"(%x, %w, %b) : (tensor<?x4xf32>, tensor<8x4xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  %1 = "nn.shape"(%0) : (tensor<?x8xf32>) -> tensor<2xi32>
  return %0, %1 : tensor<?x8xf32>, tensor<2xi32>
}
