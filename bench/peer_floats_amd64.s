#include "textflag.h"

// Takes one cache line of each vector.
#define LINE(at, first, second) \
	PREFETCHT0  (at+3072)(DI);          \
	VMOVUPS     at(SI), Y8;             \
	VMOVUPS     (at+32)(SI), Y9;        \
	VFMADD231PS at(DI), Y8, first;      \
	VFMADD231PS (at+32)(DI), Y9, second

// func avx2Dot(a, b []float32) float32
TEXT ·avx2Dot(SB), NOSPLIT, $0-52
	MOVQ a_base+0(FP), SI
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), DI
	VZEROALL

step:
	LINE(0, Y0, Y1)
	LINE(64, Y2, Y3)
	LINE(128, Y4, Y5)
	LINE(192, Y6, Y7)
	ADDQ $256, SI
	ADDQ $256, DI
	SUBQ $64, CX
	JG   step

	VADDPS       Y1, Y0, Y0
	VADDPS       Y3, Y2, Y2
	VADDPS       Y5, Y4, Y4
	VADDPS       Y7, Y6, Y6
	VADDPS       Y2, Y0, Y0
	VADDPS       Y6, Y4, Y4
	VADDPS       Y4, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VHADDPS      X0, X0, X0
	VHADDPS      X0, X0, X0
	VZEROUPPER
	MOVSS        X0, ret+48(FP)
	RET
