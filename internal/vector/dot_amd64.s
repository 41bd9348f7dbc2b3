//go:build !purego

#include "textflag.h"

// Widens 16 codes, multiplies them by the query's and adds the pairs to sum.
#define CODES(at, scratch, sum) \
	VPMOVSXBW at(DI), scratch;              \
	VPMADDWD  (2*at)(SI), scratch, scratch; \
	VPADDD    scratch, sum, sum

// func avx2CodeDot(query []int16, row []int8, prefetch *int8) int32
TEXT ·avx2CodeDot(SB), NOSPLIT, $0-60
	MOVQ  query_base+0(FP), SI
	MOVQ  row_base+24(FP), DI
	MOVQ  row_len+32(FP), CX
	MOVQ  prefetch+48(FP), DX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

	PCALIGN $32

block:
	PREFETCHT0 (DX)
	CODES(0, Y2, Y0)
	CODES(16, Y3, Y1)
	CODES(32, Y4, Y0)
	CODES(48, Y5, Y1)
	ADDQ       $128, SI
	ADDQ       $64, DI
	ADDQ       $64, DX
	SUBQ       $64, CX
	JG         block

	VPADDD       Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPHADDD      X0, X0, X0
	VPHADDD      X0, X0, X0
	VMOVD        X0, AX
	VZEROUPPER
	MOVL         AX, ret+56(FP)
	RET

// Widens four components of each vector and adds their products to sum.
#define FLOATS(at, sum) \
	VCVTPS2PD   at(SI), Y4; \
	VCVTPS2PD   at(DI), Y5; \
	VFMADD231PD Y4, Y5, sum

// func avx2LaneSums(a, b []float32) (sums [lanes]float64)
TEXT ·avx2LaneSums(SB), NOSPLIT, $0-176
	MOVQ   a_base+0(FP), SI
	MOVQ   a_len+8(FP), CX
	MOVQ   b_base+24(FP), DI
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	TESTQ  CX, CX
	JZ     done

step:
	FLOATS(0, Y0)
	FLOATS(16, Y1)
	FLOATS(32, Y2)
	FLOATS(48, Y3)
	ADDQ $64, SI
	ADDQ $64, DI
	SUBQ $16, CX
	JG   step

done:
	LEAQ    sums+48(FP), AX
	VMOVUPD Y0, (AX)
	VMOVUPD Y1, 32(AX)
	VMOVUPD Y2, 64(AX)
	VMOVUPD Y3, 96(AX)
	VZEROUPPER
	RET
