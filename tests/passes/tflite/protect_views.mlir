// RUN: smelt compile %s --all-signatures --pipeline tfl-protect-views -o -

// CHECK-LABEL: func.func @middle_of_a_chain
// CHECK: %[[VIEW:.*]] = "tfl.reshape"
// CHECK-NEXT: %[[COPY:.*]] = "tfl.maximum"(%[[VIEW]], %[[VIEW]])
// CHECK-NEXT: "tfl.sub"(%arg0, %[[COPY]])
func.func @middle_of_a_chain(%x: tensor<6xf32>, %sizes: tensor<1xi32>) -> tensor<6xf32> {
  %first = "tfl.abs"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %shared = "tfl.add"(%first, %x) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  %view = "tfl.reshape"(%shared, %sizes) : (tensor<6xf32>, tensor<1xi32>) -> tensor<6xf32>
  %0 = "tfl.sub"(%x, %view) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  %1 = "tfl.pow"(%0, %shared) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  return %1 : tensor<6xf32>
}

// The runtime does count the readers of a chain's first tensor.
// CHECK-LABEL: func.func @start_of_a_chain
// CHECK-NOT: tfl.maximum
func.func @start_of_a_chain(%x: tensor<6xf32>, %sizes: tensor<1xi32>) -> tensor<6xf32> {
  %shared = "tfl.abs"(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %view = "tfl.reshape"(%shared, %sizes) : (tensor<6xf32>, tensor<1xi32>) -> tensor<6xf32>
  %0 = "tfl.sub"(%x, %view) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  %1 = "tfl.pow"(%0, %shared) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  return %1 : tensor<6xf32>
}
