// Only two tiles are live, but the one i8 tile is all of ZA. The generic form needs no MLIR.
!bytes = vector<[16]x[16]xi8>
!words = vector<[4]x[4]xf32>

"func.func"() <{function_type = (memref<?x?xi8>, memref<?x?xf32>) -> (), sym_name = "kernel"}> ({
^bb0(%image: memref<?x?xi8>, %sums: memref<?x?xf32>):
  %c0 = "arith.constant"() <{value = 0 : index}> : () -> index
  %total = "arm_sme.tile_load"(%sums, %c0, %c0) <{operandSegmentSizes = array<i32: 1, 2, 0, 0>}>
    : (memref<?x?xf32>, index, index) -> !words
  %pixels = "arm_sme.tile_load"(%image, %c0, %c0) <{operandSegmentSizes = array<i32: 1, 2, 0, 0>}>
    : (memref<?x?xi8>, index, index) -> !bytes
  "arm_sme.tile_store"(%pixels, %image, %c0, %c0)
    <{layout = #arm_sme.layout<vertical>, operandSegmentSizes = array<i32: 1, 1, 2, 0>}>
    : (!bytes, memref<?x?xi8>, index, index) -> ()
  "arm_sme.tile_store"(%total, %sums, %c0, %c0)
    <{layout = #arm_sme.layout<vertical>, operandSegmentSizes = array<i32: 1, 1, 2, 0>}>
    : (!words, memref<?x?xf32>, index, index) -> ()
  "func.return"() : () -> ()
}) : () -> ()
