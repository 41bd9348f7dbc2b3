//go:build !purego

#include "textflag.h"

// These instructions are spelt out, on registers given by number, since not every release of Go's
// assembler has them. Each takes the low
// half of its sources, and its twin that ends in 2 the high half.
//
//	SXTL   widens int8s to int16s
//	SMLAL  multiplies int16s, and adds the products to int32s
//	FCVTL  widens float32s to float64s
#define SXTL(n, d) WORD $(0x0f08a400 | (n)<<5 | (d))
#define SXTL2(n, d) WORD $(0x4f08a400 | (n)<<5 | (d))
#define SMLAL(m, n, d) WORD $(0x0e608000 | (m)<<16 | (n)<<5 | (d))
#define SMLAL2(m, n, d) WORD $(0x4e608000 | (m)<<16 | (n)<<5 | (d))
#define FCVTL(n, d) WORD $(0x0e617800 | (n)<<5 | (d))
#define FCVTL2(n, d) WORD $(0x4e617800 | (n)<<5 | (d))

// Widens a row's next 16 codes, multiplies them by the query's in V16 and V17, and adds them to two sums.
#define CODES(row, low, high) \
	VLD1.P 16(row), [V18.B16]; \
	SXTL(18, 19);              \
	SXTL2(18, 20);             \
	SMLAL(16, 19, low);        \
	SMLAL2(16, 19, high);      \
	SMLAL(17, 20, low);        \
	SMLAL2(17, 20, high)

// func neonFourDots(query []int16, a, b, c, d *int8) (dots [4]int32)
TEXT ·neonFourDots(SB), NOSPLIT, $0-72
	MOVD  query_base+0(FP), R0
	MOVD  query_len+8(FP), R1
	MOVD  a+24(FP), R2
	MOVD  b+32(FP), R3
	MOVD  c+40(FP), R4
	MOVD  d+48(FP), R5
	VMOVI $0, V0.B16
	VMOVI $0, V1.B16
	VMOVI $0, V2.B16
	VMOVI $0, V3.B16
	VMOVI $0, V4.B16
	VMOVI $0, V5.B16
	VMOVI $0, V6.B16
	VMOVI $0, V7.B16

step:
	VLD1.P 32(R0), [V16.H8, V17.H8]
	CODES(R2, 0, 4)
	CODES(R3, 1, 5)
	CODES(R4, 2, 6)
	CODES(R5, 3, 7)
	SUBS   $16, R1
	BGT    step

	VADD  V4.S4, V0.S4, V0.S4
	VADD  V5.S4, V1.S4, V1.S4
	VADD  V6.S4, V2.S4, V2.S4
	VADD  V7.S4, V3.S4, V3.S4
	VADDP V1.S4, V0.S4, V0.S4
	VADDP V3.S4, V2.S4, V2.S4
	VADDP V2.S4, V0.S4, V0.S4
	MOVD  $dots+56(FP), R0
	VST1  [V0.S4], (R0)
	RET

// Widens four components of each vector, and adds their products to two sums.
#define FLOATS(a, b, low, high) \
	FCVTL(a, 24);                   \
	FCVTL(b, 25);                   \
	FCVTL2(a, 26);                  \
	FCVTL2(b, 27);                  \
	VFMLA V24.D2, V25.D2, low;      \
	VFMLA V26.D2, V27.D2, high

// func neonLaneSums(a, b []float32) (sums [lanes]float64)
TEXT ·neonLaneSums(SB), NOSPLIT, $0-176
	MOVD  a_base+0(FP), R0
	MOVD  a_len+8(FP), R1
	MOVD  b_base+24(FP), R2
	VMOVI $0, V0.B16
	VMOVI $0, V1.B16
	VMOVI $0, V2.B16
	VMOVI $0, V3.B16
	VMOVI $0, V4.B16
	VMOVI $0, V5.B16
	VMOVI $0, V6.B16
	VMOVI $0, V7.B16
	CBZ   R1, done

step:
	VLD1.P 64(R0), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1.P 64(R2), [V20.S4, V21.S4, V22.S4, V23.S4]
	FLOATS(16, 20, V0.D2, V1.D2)
	FLOATS(17, 21, V2.D2, V3.D2)
	FLOATS(18, 22, V4.D2, V5.D2)
	FLOATS(19, 23, V6.D2, V7.D2)
	SUBS   $16, R1
	BGT    step

done:
	MOVD   $sums+48(FP), R0
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	VST1   [V4.D2, V5.D2, V6.D2, V7.D2], (R0)
	RET
