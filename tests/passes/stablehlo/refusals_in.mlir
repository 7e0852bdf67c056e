// RUN: not smelt compile %s -o -
// CHECK: 3 ops cannot be converted
// CHECK: stablehlo.custom_call (1): it calls 'lapack_sgetrf_ffi'
// CHECK: stablehlo.gather (1): its `start_index_map` must name axes below 2
// CHECK: stablehlo.cholesky (1): not supported
func.func @main(%x: tensor<3x3xf32>, %i: tensor<1xi32>) -> (tensor<3x3xf32>, tensor<3xf32>, tensor<3x3xf32>) {
  %0 = stablehlo.custom_call @lapack_sgetrf_ffi(%x) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %1 = "stablehlo.gather"(%x, %i) {dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [0], start_index_map = [7]>}
      : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3xf32>
  %2 = stablehlo.cholesky %x, lower = true : tensor<3x3xf32>
  return %0, %1, %2 : tensor<3x3xf32>, tensor<3xf32>, tensor<3x3xf32>
}
