// RUN: smelt compile %s --all-signatures --pipeline tfl-fuse-activations -o -

// CHECK-LABEL: func.func @through_a_reshape
// CHECK-NEXT: "tfl.add"{{.*}}fused_activation_function = "RELU6"
// CHECK-NEXT: "tfl.reshape"
// CHECK-NEXT: return
func.func @through_a_reshape(%x: tensor<2x3xf32>, %sizes: tensor<1xi32>) -> tensor<6xf32> {
  %0 = "tfl.add"(%x, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = "tfl.reshape"(%0, %sizes) : (tensor<2x3xf32>, tensor<1xi32>) -> tensor<6xf32>
  %2 = "tfl.relu6"(%1) : (tensor<6xf32>) -> tensor<6xf32>
  return %2 : tensor<6xf32>
}

// CHECK-LABEL: func.func @used_elsewhere
// CHECK-NOT: RELU
// CHECK: "tfl.relu"
func.func @used_elsewhere(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = "tfl.add"(%x, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %1 = "tfl.relu"(%0) : (tensor<3xf32>) -> tensor<3xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: func.func @has_one_already
// CHECK-NEXT: "tfl.add"{{.*}}"RELU_N1_TO_1"
// CHECK-NEXT: "tfl.relu"
func.func @has_one_already(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "tfl.add"(%x, %x) {fused_activation_function = "RELU_N1_TO_1"} : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %1 = "tfl.relu"(%0) : (tensor<3xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: func.func @cancels_reshapes
// CHECK-NEXT: "tfl.abs"(%arg0)
func.func @cancels_reshapes(%x: tensor<?x1x3xf32>, %flat: tensor<2xi32>, %back: tensor<3xi32>) -> tensor<?x1x3xf32> {
  %0 = "tfl.reshape"(%x, %flat) : (tensor<?x1x3xf32>, tensor<2xi32>) -> tensor<?x3xf32>
  %1 = "tfl.reshape"(%0, %back) : (tensor<?x3xf32>, tensor<3xi32>) -> tensor<?x1x3xf32>
  %2 = "tfl.abs"(%1) : (tensor<?x1x3xf32>) -> tensor<?x1x3xf32>
  return %2 : tensor<?x1x3xf32>
}

// CHECK-LABEL: func.func @two_unknown_sizes
// CHECK-COUNT-2: "tfl.reshape"
func.func @two_unknown_sizes(%x: tensor<?x?xf32>, %flat: tensor<1xi32>, %back: tensor<2xi32>) -> tensor<?x?xf32> {
  %0 = "tfl.reshape"(%x, %flat) : (tensor<?x?xf32>, tensor<1xi32>) -> tensor<?xf32>
  %1 = "tfl.reshape"(%0, %back) : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %2 = "tfl.abs"(%1) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return %2 : tensor<?x?xf32>
}
