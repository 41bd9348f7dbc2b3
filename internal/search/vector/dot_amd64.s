//go:build !purego

#include "textflag.h"

// Widens a block of a row's codes, multiplies them by the query's in Y4 to Y7, and adds them to sum.
#define CODES(row, sum) \
	VPMOVSXBW (row)(AX*1), Y8;    \
	VPMOVSXBW 16(row)(AX*1), Y9;  \
	VPMOVSXBW 32(row)(AX*1), Y10; \
	VPMOVSXBW 48(row)(AX*1), Y11; \
	VPMADDWD  Y4, Y8, Y8;         \
	VPMADDWD  Y5, Y9, Y9;         \
	VPMADDWD  Y6, Y10, Y10;       \
	VPMADDWD  Y7, Y11, Y11;       \
	VPADDD    Y8, Y9, Y8;         \
	VPADDD    Y10, Y11, Y10;      \
	VPADDD    Y8, sum, sum;       \
	VPADDD    Y10, sum, sum

// func avx2FourDots(query []int16, a, b, c, d *int8) (dots [4]int32)
TEXT ·avx2FourDots(SB), NOSPLIT, $0-72
	MOVQ  query_base+0(FP), SI
	MOVQ  query_len+8(FP), CX
	MOVQ  a+24(FP), R8
	MOVQ  b+32(FP), R9
	MOVQ  c+40(FP), R10
	MOVQ  d+48(FP), R11
	XORQ  AX, AX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3

block:
	VMOVDQU (SI)(AX*2), Y4
	VMOVDQU 32(SI)(AX*2), Y5
	VMOVDQU 64(SI)(AX*2), Y6
	VMOVDQU 96(SI)(AX*2), Y7
	CODES(R8, Y0)
	CODES(R9, Y1)
	CODES(R10, Y2)
	CODES(R11, Y3)
	ADDQ    $64, AX
	CMPQ    AX, CX
	JL      block

	VPHADDD      Y1, Y0, Y0
	VPHADDD      Y3, Y2, Y2
	VPHADDD      Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	LEAQ         dots+56(FP), AX
	VMOVDQU      X0, (AX)
	VZEROUPPER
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
