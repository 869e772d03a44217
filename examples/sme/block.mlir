// A 2x3 block of C = transpose(A) B. It has six f32 accumulators, and ZA has four f32 tiles.
// args: 32x128 32x192 128x192
!tile = vector<[4]x[4]xf32>
!line = vector<[4]xf32>

func.func @kernel(%A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %depth = arith.constant 32 : index
  %n = arm_sme.streaming_vl <word>
  %n2 = arith.addi %n, %n : index
  %zero = arm_sme.zero : !tile
  %sum:6 = scf.for %k = %c0 to %depth step %c1
      iter_args(%c00 = %zero, %c01 = %zero, %c02 = %zero, %c10 = %zero, %c11 = %zero, %c12 = %zero)
      -> (!tile, !tile, !tile, !tile, !tile, !tile) {
    %a0 = vector.load %A[%k, %c0] : memref<?x?xf32>, !line
    %a1 = vector.load %A[%k, %n] : memref<?x?xf32>, !line
    %b0 = vector.load %B[%k, %c0] : memref<?x?xf32>, !line
    %b1 = vector.load %B[%k, %n] : memref<?x?xf32>, !line
    %b2 = vector.load %B[%k, %n2] : memref<?x?xf32>, !line
    %d00 = arm_sme.outerproduct %a0, %b0 acc(%c00) : !line, !line
    %d01 = arm_sme.outerproduct %a0, %b1 acc(%c01) : !line, !line
    %d02 = arm_sme.outerproduct %a0, %b2 acc(%c02) : !line, !line
    %d10 = arm_sme.outerproduct %a1, %b0 acc(%c10) : !line, !line
    %d11 = arm_sme.outerproduct %a1, %b1 acc(%c11) : !line, !line
    %d12 = arm_sme.outerproduct %a1, %b2 acc(%c12) : !line, !line
    scf.yield %d00, %d01, %d02, %d10, %d11, %d12 : !tile, !tile, !tile, !tile, !tile, !tile
  }
  arm_sme.tile_store %sum#0, %C[%c0, %c0] : memref<?x?xf32>, !tile
  arm_sme.tile_store %sum#1, %C[%c0, %n] : memref<?x?xf32>, !tile
  arm_sme.tile_store %sum#2, %C[%c0, %n2] : memref<?x?xf32>, !tile
  arm_sme.tile_store %sum#3, %C[%n, %c0] : memref<?x?xf32>, !tile
  arm_sme.tile_store %sum#4, %C[%n, %n] : memref<?x?xf32>, !tile
  arm_sme.tile_store %sum#5, %C[%n, %n2] : memref<?x?xf32>, !tile
  return
}
